#include "datetime.hpp"

#include "text.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

namespace tablecast {
namespace {

namespace chrono = std::chrono;

/// Reads fixed-width fields, and remembers whether any was missing or out of range.
class field_reader {
 public:
  explicit field_reader(std::string_view text) : rest_(text) {}

  bool accept(char expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char expected) { failed_ |= !accept(expected); }

  int number(int digits, int max) {
    int read = 0;
    for (; digits > 0 && at_digit(); --digits) read = (read * 10) + take_digit();
    failed_ |= digits > 0 || read > max;
    return read;
  }

  chrono::minutes hours_and_minutes() {
    const chrono::hours hours(number(2, 23));
    expect(':');
    return hours + chrono::minutes(number(2, 59));
  }

  ticks fraction() {
    failed_ |= !at_digit();
    ticks read{};
    for (ticks place(1'000'000); place.count() > 0 && at_digit(); place /= 10) {
      read += place * take_digit();
    }
    return read;
  }

  bool read_all() const { return !failed_ && rest_.empty(); }

 private:
  bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int take_digit() {
    const int digit = rest_[0] - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool failed_ = false;
};

ticks read_utc_time_of_day(field_reader& fields) {
  ticks time = fields.hours_and_minutes();
  if (fields.accept(':')) {
    time += chrono::seconds(fields.number(2, 59));
    if (fields.accept('.')) time += fields.fraction();
  }
  if (fields.accept('+')) return time - fields.hours_and_minutes();
  if (fields.accept('-')) return time + fields.hours_and_minutes();
  fields.accept('Z');
  return time;
}

}  // namespace

bool is_storable(datetime time) {
  return time >= chrono::sys_days(chrono::year(1601) / 1 / 1) &&
         time < chrono::sys_days(chrono::year(10'000) / 1 / 1);
}

std::string format_day(chrono::year_month_day day) {
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}"), static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
}

std::string format_fixed_width(datetime time) {
  constexpr chrono::days one_day(1);
  const chrono::hh_mm_ss of_day(((time.time_since_epoch() % one_day) + one_day) % one_day);
  return fmt::format(FMT_COMPILE("{}T{:02}:{:02}:{:02}.{:07}"),
                     format_day(floor<chrono::days>(time)), of_day.hours().count(),
                     of_day.minutes().count(), of_day.seconds().count(),
                     of_day.subseconds().count());
}

std::string to_string(datetime time) {
  std::string text = format_fixed_width(time);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text + 'Z';
}

result<datetime> parse_datetime(std::string_view text) {
  field_reader fields(text);
  const int year = fields.number(4, 9999);
  fields.expect('-');
  const int month = fields.number(2, 12);
  fields.expect('-');
  const auto day = chrono::year(year) / month / fields.number(2, 31);
  const ticks time_of_day = fields.accept('T') ? read_utc_time_of_day(fields) : ticks{};
  if (!fields.read_all() || !day.ok()) {
    return error(errc::invalid_value,
                 excerpt(text) + " is not a date and time like 2008-07-10T14:30:00Z");
  }
  return chrono::sys_days(day) + time_of_day;
}

}  // namespace tablecast
