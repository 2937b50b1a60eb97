#include "import/spellings.hpp"

#include "import/headings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

namespace tablecast::cli {
namespace {

namespace chrono = std::chrono;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

/// Spreadsheets group thousands with these. An ordinary space may be that of a telephone number.
bool take_fixed_space(std::string_view& text) {
  for (const std::string_view each : {"\u00a0", "\u202f"}) {
    if (!text.starts_with(each)) continue;
    text.remove_prefix(each.size());
    return true;
  }
  return false;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits =
      text.substr(0, std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits;
}

bool take_exponent(std::string_view& text, spelt_number& number) {
  const bool is_negative = text.starts_with('-');
  if (!take(text, "+-") && number.is_whole) number.is_only_a_number = false;
  const std::string_view exponent = take_digits(text);
  (number.plain += is_negative ? "e-" : "e") += exponent;
  number.is_whole = false;
  return !exponent.empty();
}

/// Without the sign, the point, the exponent, and zeros at either end.
std::string significant_digits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char each) { return !is_digit(each); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <class Number>
std::optional<Number> parse(const std::string& text) {
  Number number{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                    : std::nullopt;
}

/// What follows the date, as a time from its midnight in UTC.
std::optional<ticks> read_time_of_day(const char* text) {
  std::string_view rest = text;
  while (take(rest, "T, ")) continue;
  if (rest.empty()) return ticks();

  std::tm fields{};
  const char* end = nullptr;
  bool ends_in_seconds = false;
  for (const std::string_view format : {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}) {
    fields = {};
    ends_in_seconds = format.ends_with("%S");
    if ((end = strptime(rest.begin(), format.begin(), &fields)) != nullptr) break;
  }
  if (end == nullptr || fields.tm_sec > 59) return std::nullopt;
  ticks time = chrono::hours(fields.tm_hour) + chrono::minutes(fields.tm_min) +
               chrono::seconds(fields.tm_sec);

  rest = end;
  if (ends_in_seconds && take(rest, ".,")) {
    constexpr std::size_t tick_digits = 7;
    std::string fraction(take_digits(rest));
    if (fraction.empty() || fraction.find_first_not_of('0', tick_digits) != std::string::npos)
      return std::nullopt;
    fraction.resize(tick_digits, '0');
    time += ticks(std::stoi(fraction));
  }
  rest = trimmed(rest);
  if (rest.empty() || rest == "UTC" || rest == "GMT") return time;
  end = strptime(rest.begin(), "%z", &fields);
  return end == rest.end() ? std::optional(time - chrono::seconds(fields.tm_gmtoff)) : std::nullopt;
}

int with_century(int short_year) { return short_year + (short_year < 69 ? 2000 : 1900); }

struct date_format {
  const char* pattern;
  std::optional<date_order> order{};  ///< If the other order has such a format too.
  /// With dots or dashes, three small numbers are more likely a version or a code.
  bool allows_short_year = false;
  /// Whether it has the day first unless the user gives an order.
  bool has_usual_order = false;
};

constexpr std::array date_formats = {
    date_format{"%Y-%m-%d"},
    date_format{"%Y/%m/%d"},
    date_format{"%Y.%m.%d"},
    date_format{"%d.%m.%Y", date_order::day_first, false, true},
    date_format{"%m.%d.%Y", date_order::month_first, false, true},
    date_format{"%d/%m/%Y", date_order::day_first, true},
    date_format{"%m/%d/%Y", date_order::month_first, true},
    date_format{"%d-%m-%Y", date_order::day_first},
    date_format{"%m-%d-%Y", date_order::month_first},
    date_format{"%d-%b-%Y", {}, true},
    date_format{"%d %b %Y"},
    date_format{"%b %d, %Y"},
    date_format{"%b %d %Y"},
    date_format{"%a, %d %b %Y"},
    date_format{"%a, %b %d, %Y"},
};

}  // namespace

bool spelt_number::fits(value_type type) const {
  if (type == value_type::int32) return parse<std::int32_t>(plain).has_value();
  if (type == value_type::int64) return parse<std::int64_t>(plain).has_value();
  const auto number = parse<double>(plain);
  const std::string digits = significant_digits(plain);
  if (!number || digits.size() > 17) return false;
  if (digits.size() <= 15 && std::fpclassify(*number) != FP_SUBNORMAL) return true;
  // Whether printing gives the digits back, when as many or as few as possible are printed.
  const auto prints_them = [&](auto... precision) {
    std::array<char, 32> printed{};
    const auto end = std::to_chars(printed.begin(), printed.end(), *number,
                                   std::chars_format::scientific, precision...);
    return significant_digits({printed.begin(), end.ptr}) == digits;
  };
  return prints_them(static_cast<int>(digits.size()) - 1) || prints_them();
}

std::optional<spelt_number> read_number(std::string_view text, decimal_mark mark) {
  const bool uses_point = mark == decimal_mark::point;
  spelt_number number;
  if (take(text, "+")) {
    number.is_only_a_number = false;
  } else if (take(text, "-")) {
    number.plain = "-";
  }
  const std::string_view leading = take_digits(text);
  number.plain += leading.empty() ? "0" : leading;
  if (leading.size() > 1 && leading[0] == '0') number.is_only_a_number = false;
  while (take(text, uses_point ? "," : ".") || take_fixed_space(text)) {
    const std::string_view group = take_digits(text);
    if (leading.empty() || leading[0] == '0' || leading.size() > 3 || group.size() != 3)
      return std::nullopt;
    number.plain += group;
  }
  if (take(text, uses_point ? "." : ",")) {
    const std::string_view fraction = take_digits(text);
    if (fraction.empty()) return std::nullopt;
    (number.plain += '.') += fraction;
    number.is_whole = false;
  } else if (leading.empty()) {
    return std::nullopt;
  }
  if (take(text, "eE") && !take_exponent(text, number)) return std::nullopt;
  if (number.plain == "-0") number.is_only_a_number = false;
  return text.empty() ? std::optional(std::move(number)) : std::nullopt;
}

spelt_date read_date(std::string_view text, bool is_order_given) {
  spelt_date date;
  if (text.size() > 64 || text.find('\0') != std::string_view::npos) return date;
  const std::string terminated(text);
  for (auto [pattern, order, allows_short_year, has_usual_order] : date_formats) {
    if (has_usual_order && !is_order_given) {
      if (order == date_order::month_first) continue;
      order.reset();
    }
    std::tm fields{};
    const char* rest = strptime(terminated.c_str(), pattern, &fields);
    if (rest == nullptr) continue;
    int year = fields.tm_year + 1900;
    const bool is_short =
        allows_short_year && year < 100 && is_digit(rest[-2]) && !is_digit(rest[-3]);
    if (is_short) year = with_century(year);
    const auto day = chrono::year(year) / (fields.tm_mon + 1) / fields.tm_mday;
    const auto time = read_time_of_day(rest);
    if (year <= 1600 || !day.ok() || !time) continue;

    date.has_short_year = is_short;
    if (order != date_order::month_first) date.day_first = chrono::sys_days(day) + *time;
    if (order != date_order::day_first) date.month_first = chrono::sys_days(day) + *time;
    if (order != date_order::day_first) break;
  }
  return date;
}

}  // namespace tablecast::cli
