#include "import/column_profile.hpp"

#include "formats/terminal_text.hpp"
#include "import/headings.hpp"
#include "import/spellings.hpp"

#include <tablecast/odata.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace tablecast::cli {
namespace {

constexpr std::array number_types = {value_type::int32, value_type::int64, value_type::float64};

bool is_number(std::optional<value_type> type) {
  return std::ranges::count(number_types, type) > 0;
}

bool is_any_of(std::string_view text, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* each) { return boost::iequals(text, each); });
}

/// Null if it is not one.
value read_spelling(value_type type, std::string_view text, const column_reading& column) {
  if (type == value_type::boolean) {
    if (is_any_of(text, {"yes", "y", "1"})) return true;
    return is_any_of(text, {"no", "n", "0"}) ? value(false) : value();
  }
  if (type == value_type::datetime) {
    const spelt_date date = read_date(text, column.is_order_given);
    const auto chosen = column.order == date_order::day_first ? date.day_first : date.month_first;
    return chosen ? value(*chosen) : value();
  }
  auto number = is_number(type) ? read_number(text, column.mark) : std::nullopt;
  if (!number) return {};
  const std::size_t last = number->plain.find_last_not_of('0');
  if (last != std::string::npos && number->plain[last] == '.') number->plain.erase(last);
  const auto parsed = odata::from_text(type, number->plain);
  return parsed ? *parsed : value();
}

/// Rounding a fraction is what a Double is for, but another whole number may be another's id.
bool changes_as_double(std::string_view text, decimal_mark mark) {
  const auto number = read_number(text, mark);
  return number && number->is_whole && !number->fits(value_type::float64);
}

}  // namespace

value_type column_reading::type_of(const cell& given) const {
  if (given.declared && !overrides_declared) return *given.declared;
  if (type) return *type;
  const value_type own = given.own_type();
  const bool would_round =
      keeps_digits && own == value_type::float64 && !spelt_number{given.text}.fits(own);
  return would_round ? value_type::string : own;
}

result<value> column_reading::read(cell& given) const {
  const bool is_declared = given.declared && !overrides_declared;
  const value_type wanted = type_of(given);
  const bool may_be_empty =
      is_declared && (wanted == value_type::string || wanted == value_type::binary);
  if (given.is == cell::kind::null ||
      (given.is == cell::kind::text && given.text.empty() && !may_be_empty))
    return value();
  if (wanted == value_type::string) return value(std::move(given.text));

  const std::string_view text = trimmed(given.text);
  if (text.empty() && wanted != value_type::binary) return value();
  // A JSON number has a point, whatever the strings beside it have.
  column_reading spelling = *this;
  if (given.is == cell::kind::number) spelling.mark = decimal_mark::point;
  if (overrides_declared && wanted == value_type::float64 && changes_as_double(text, spelling.mark))
    return error(errc::invalid_value, excerpt(text) + " has more digits than a Double holds");
  // A declared type comes with Azure's spelling, unless a spreadsheet has changed that.
  if (given.declared || given.is == cell::kind::number) {
    if (auto exact = odata::from_text(wanted, text); exact && given.own_type() == wanted)
      return exact;
  }
  value spelt = read_spelling(wanted, text, spelling);
  if (!spelt.is_null()) return spelt;
  if (wanted == value_type::datetime && read_date(text, is_order_given).is_date())
    return error(errc::invalid_value, excerpt(text) + " has its day and month in the other order");
  auto exact = odata::from_text(wanted, text);
  // It would read 1.5 in a column of decimal commas.
  if (exact && spelling.mark == decimal_mark::comma && is_number(wanted) &&
      text.find('.') != std::string_view::npos)
    return error(errc::invalid_value,
                 excerpt(text) + " has a decimal point, and the column has commas");
  return exact;
}

void column_profile::add(const cell& given, std::uint64_t line) {
  if (given.is == cell::kind::null) return;
  const std::string_view text = trimmed(given.text);
  if (const auto known = forced_ ? forced_ : given.declared) {
    if (!is_number(known) && known != value_type::datetime) return;
    if (given.is == cell::kind::number ||
        (given.declared == known && odata::from_text(*known, text)))
      return;
    return is_number(known) ? add_number(text, line, true) : add_date(text, line, true);
  }
  if (given.is == cell::kind::text && text.empty()) return;

  has_untyped_ = true;
  if (!hint_) hint_ = given.hint;
  watch_for_outlier(text, line);
  if (given.is != cell::kind::text) return add_json(given);
  are_booleans_ = are_booleans_ && is_any_of(text, {"true", "false"});
  are_guids_ = are_guids_ && guid::parse(text);
  if (allows(decimal_mark::point) || allows(decimal_mark::comma)) add_number(text, line, false);
  if (are_dates_) add_date(text, line, false);
}

void column_profile::watch_for_outlier(std::string_view text, std::uint64_t line) {
  constexpr std::size_t sample_max = 100;
  if (sampled_ == sample_max && (outlier_ || 2 * sampled_numbers_ <= sampled_)) return;
  const bool is_number =
      read_number(text, decimal_mark::point) || read_number(text, decimal_mark::comma);
  if (!is_number && !outlier_) outlier_ = {std::string(text), line};
  if (sampled_ == sample_max) return;
  ++sampled_;
  if (is_number) ++sampled_numbers_;
}

// What JSON says is a string stays one.
void column_profile::add_json(const cell& given) {
  has_untyped_json_ = true;
  if (given.is == cell::kind::number || given.is == cell::kind::boolean) {
    has_json_literal_ = true;
  } else if (given.is == cell::kind::string && !has_string_like_literal_) {
    const auto number = read_number(given.text, decimal_mark::point);
    has_string_like_literal_ =
        (number && number->is_only_a_number) || given.text == "true" || given.text == "false";
  }
  are_guids_ = are_dates_ = numbers_[1].are_numbers = false;
  are_booleans_ = are_booleans_ && given.is == cell::kind::boolean;
  number_fit& numbers = numbers_[0];
  numbers.are_numbers = numbers.are_numbers && given.is == cell::kind::number;
  if (!numbers.are_numbers) return;
  const value_type own = given.own_type();
  numbers.fit[0] = numbers.fit[0] && own == value_type::int32;
  numbers.fit[1] = numbers.fit[1] && (own == value_type::int32 || own == value_type::int64);
  if (own != value_type::int32)
    numbers.fit[2] = numbers.fit[2] && spelt_number{given.text}.fits(value_type::float64);
}

/// A cell that must be one, and is not, is rejected later and says nothing of the others.
void column_profile::add_number(std::string_view text, std::uint64_t line, bool must_be_one) {
  const std::array readings = {read_number(text, decimal_mark::point),
                               read_number(text, decimal_mark::comma)};
  if (must_be_one && !readings[0] && !readings[1]) return;
  for (std::size_t mark = 0; mark < readings.size(); ++mark) {
    number_fit& numbers = numbers_[mark];
    const auto& number = readings[mark];
    if (!number && readings[1 - mark] && !numbers.with_other_mark)
      numbers.with_other_mark = {std::string(text), line};
    numbers.are_numbers =
        numbers.are_numbers && number && (must_be_one || number->is_only_a_number);
    if (numbers.are_numbers && !must_be_one) numbers.zeros.add(text, mark == 0 ? '.' : ',');
    for (std::size_t type = 0; numbers.are_numbers && type < number_types.size(); ++type)
      numbers.fit[type] = numbers.fit[type] && number->fits(number_types[type]);
  }
  // Dots alone may as well be those of an address, such as 192.168.100.200.
  if (!must_be_one && std::ranges::count(text, '.') == 3 &&
      text.find(',') == std::string_view::npos)
    numbers_[1].are_numbers = false;
  has_comma_ = has_comma_ || text.find(',') != std::string_view::npos;
  if (!with_mark_ && text.find_first_of(".,") != std::string_view::npos)
    with_mark_ = {std::string(text), line};
}

void column_profile::add_date(std::string_view text, std::uint64_t line, bool must_be_one) {
  const spelt_date date = read_date(text, rules_.order.has_value());
  if (!date.is_date()) {
    are_dates_ = are_dates_ && must_be_one;
    return;
  }
  if (!date.day_first || !date.month_first) {
    auto& misfit = with_other_order_.at(
        static_cast<std::size_t>(date.day_first ? date_order::month_first : date_order::day_first));
    if (!misfit) misfit = {std::string(text), line};
  }
  if (!with_two_dates_ && date.day_first != date.month_first)
    with_two_dates_ = {std::string(text), line};
  if (!with_short_year_ && date.has_short_year) with_short_year_ = {std::string(text), line};
}

std::optional<decimal_mark> column_profile::evident_mark() const {
  if (!with_mark_ || allows(decimal_mark::point) == allows(decimal_mark::comma))
    return std::nullopt;
  if (allows(decimal_mark::point)) return decimal_mark::point;
  return has_comma_ ? std::optional(decimal_mark::comma) : std::nullopt;
}

/// Empty if the cells are not numbers.
std::optional<decimal_mark> column_profile::choose_mark(const std::string& heading,
                                                        bool trusts_point) const {
  if (rules_.mark && !has_untyped_json_) return allows(*rules_.mark) ? rules_.mark : std::nullopt;
  if (const auto evident = evident_mark()) return evident;
  if (!allows(decimal_mark::point) && has_untyped_) return std::nullopt;
  if (!with_mark_ || (allows(decimal_mark::point) && !has_comma_ && trusts_point))
    return decimal_mark::point;
  throw std::runtime_error(
      fmt::format("{} on line {}, in column {}, may have a decimal mark or a thousands separator; "
                  "give --decimal point "
                  "or --decimal comma, or --type {}=String",
                  excerpt(with_mark_->text), with_mark_->line, excerpt(heading), excerpt(heading)));
}

date_order column_profile::choose_order(const std::string& heading) const {
  if (rules_.order) {
    // Where the type is given, the rows that do not fit are rejected.
    const auto& misfit = with_other_order_.at(static_cast<std::size_t>(*rules_.order));
    if (!misfit || !has_untyped_) return *rules_.order;
    throw std::runtime_error(fmt::format(
        "{0} on line {1}, in column {2}, does not fit --date-order {3}; give the other order, or "
        "--type {2}=DateTime to reject such rows, or --type {2}=String",
        excerpt(misfit->text), misfit->line, excerpt(heading),
        rules_.order == date_order::day_first ? "dmy" : "mdy"));
  }
  const bool is_ambiguous =
      with_two_dates_ && allows(date_order::day_first) == allows(date_order::month_first);
  if (!is_ambiguous && !with_short_year_)
    return allows(date_order::day_first) ? date_order::day_first : date_order::month_first;
  const example& shown = is_ambiguous ? *with_two_dates_ : *with_short_year_;
  throw std::runtime_error(
      fmt::format("{} on line {}, in column {}, {}; give --date-order dmy or --date-order mdy{}, "
                  "or --type {}=String",
                  excerpt(shown.text), shown.line, excerpt(heading),
                  is_ambiguous ? "may have the day or the month first" : "does not say its century",
                  with_short_year_ ? ", which take two digits for a year from 1969 to 2068" : "",
                  excerpt(heading)));
}

value_type column_profile::narrowest_type(std::optional<decimal_mark> mark) const {
  if (are_booleans_) return value_type::boolean;
  if (are_guids_) return value_type::guid;
  if (allows(date_order::day_first) || allows(date_order::month_first) ||
      (are_dates_ && rules_.order))
    return value_type::datetime;
  if (!mark) return value_type::string;
  const number_fit& numbers = numbers_.at(static_cast<std::size_t>(*mark));
  const auto& fit = numbers.fit;
  const auto hinted = std::ranges::find(number_types, hint_) - number_types.begin();
  if (is_number(hint_) && fit.at(hinted)) return *hint_;
  const auto first = std::ranges::find(fit, true);
  if (first == fit.end()) return value_type::string;
  const value_type type = number_types.at(first - fit.begin());
  return type == value_type::float64 && numbers.zeros.are_significant() ? value_type::string : type;
}

column_reading column_profile::decide(const std::string& heading, bool trusts_point) const {
  column_reading reading{.type = forced_,
                         .overrides_declared = forced_.has_value(),
                         .is_order_given = rules_.order.has_value(),
                         .keeps_digits = true};
  const auto mark =
      has_untyped_ && !infers_type() ? std::nullopt : choose_mark(heading, trusts_point);
  reading.mark = mark.value_or(rules_.mark.value_or(decimal_mark::point));
  reading.order = rules_.order.value_or(date_order::day_first);
  if (has_untyped_ && !infers_type()) {
    reading.type = hint_;
    return reading;
  }
  if (has_untyped_) reading.type = narrowest_type(mark);
  if (has_untyped_ && !rules_.infers && reading.type != hint_) reading.type = value_type::string;
  if (!has_untyped_ || reading.type == value_type::datetime) reading.order = choose_order(heading);
  return reading;
}

/// Otherwise the cells have the type of the hint, or if there is none, each has its own.
bool column_profile::infers_type() const {
  if (hint_) return hint_ != value_type::string && hint_ != value_type::binary;
  return rules_.infers && !mixes_json_types();
}

std::string column_profile::remark_on(const std::string& heading,
                                      const column_reading& decided) const {
  const std::string name = excerpt(heading);
  if (mixes_json_types() && rules_.infers)
    return fmt::format(
        "the column {0} has values both in quotes and without, and each keeps its type; --type "
        "{0}=TYPE gives them one",
        name);
  const number_fit& numbers = numbers_.at(static_cast<std::size_t>(decided.mark));
  const auto padded = numbers.zeros.irregular();
  if (decided.type == value_type::float64 && padded)
    return fmt::format("in the column {0}, {1} loses its last zero; --type {0}=String keeps it",
                       name, excerpt(*padded));
  if (decided.type != value_type::string) return {};
  if (outlier_) {
    if (2 * sampled_numbers_ <= sampled_) return {};
    return fmt::format("the column {} is mostly numbers, but stays text because of {} on line {}",
                       name, excerpt(outlier_->text), outlier_->line);
  }
  const auto& misfit = numbers.with_other_mark;
  if (rules_.mark && misfit)
    return fmt::format("the column {} stays text, since {} on line {} does not fit --decimal", name,
                       excerpt(misfit->text), misfit->line);
  if (!numbers.zeros.are_significant()) return {};
  return fmt::format(
      "the column {0} stays text, since as a number {1} may equal another cell; --type "
      "{0}=Double makes it numbers",
      name, excerpt(*padded));
}

}  // namespace tablecast::cli
