#pragma once

#include "formats/cell.hpp"
#include "import/import_rules.hpp"
#include "import/trailing_zeros.hpp"

#include <array>

namespace tablecast::cli {

/// How a column's cells become values.
struct column_reading {
  /// For the cells that declare none. Empty leaves each its own.
  std::optional<value_type> type{};
  bool overrides_declared = false;
  decimal_mark mark = decimal_mark::point;
  date_order order = date_order::day_first;
  bool is_order_given = false;
  /// Whether a JSON number that a Double would round stays text, if it has no type from elsewhere.
  bool keeps_digits = false;

  /// Takes its text. Null for a cell that is empty.
  result<value> read(cell& given) const;

 private:
  value_type type_of(const cell& given) const;
};

/// What all of a column's cells could be without loss.
class column_profile {
 public:
  /// The rules must outlive it.
  column_profile(const type_rules& rules, std::optional<value_type> forced)
      : rules_(rules), forced_(forced) {}

  void add(const cell& given, std::uint64_t line);

  /// The mark that its numbers can only have.
  std::optional<decimal_mark> evident_mark() const;

  /// Throws, with the option that decides it, if the cells can be read in two ways, or contradict
  /// the order of dates that was given. `trusts_point` says that 1.234 needs no option.
  column_reading decide(const std::string& heading, bool trusts_point) const;

  /// What the user may not expect of that decision. It is empty if there is nothing to say.
  std::string remark_on(const std::string& heading, const column_reading& decided) const;

 private:
  struct example {
    std::string text;
    std::uint64_t line = 0;
  };

  /// Under one decimal mark.
  struct number_fit {
    bool are_numbers = true;
    std::array<bool, 3> fit{true, true, true};  // Int32, Int64 and Double.
    std::optional<example> with_other_mark;
    trailing_zeros zeros;
  };

  void add_number(std::string_view text, std::uint64_t line, bool must_be_one);
  void add_date(std::string_view text, std::uint64_t line, bool must_be_one);
  void watch_for_outlier(std::string_view text, std::uint64_t line);
  void add_json(const cell& given);
  bool allows(decimal_mark mark) const {
    return numbers_.at(static_cast<std::size_t>(mark)).are_numbers;
  }
  bool allows(date_order order) const {
    return are_dates_ && !with_other_order_.at(static_cast<std::size_t>(order));
  }
  bool mixes_json_types() const { return has_json_literal_ && has_string_like_literal_; }
  bool infers_type() const;
  std::optional<decimal_mark> choose_mark(const std::string& heading, bool trusts_point) const;
  date_order choose_order(const std::string& heading) const;
  value_type narrowest_type(std::optional<decimal_mark> mark) const;

  const type_rules& rules_;
  std::optional<value_type> forced_;
  std::optional<value_type> hint_;
  bool has_untyped_ = false;
  bool are_booleans_ = true;
  bool are_guids_ = true;

  bool has_untyped_json_ = false;
  bool has_json_literal_ = false;         // Such as 1 or true.
  bool has_string_like_literal_ = false;  // Such as "1" or "true".

  std::array<number_fit, 2> numbers_;  // By `decimal_mark`.
  std::optional<example> with_mark_;
  bool has_comma_ = false;

  std::size_t sampled_ = 0;
  std::size_t sampled_numbers_ = 0;
  std::optional<example> outlier_;

  bool are_dates_ = true;                                   // In either order.
  std::array<std::optional<example>, 2> with_other_order_;  // By `date_order`.
  std::optional<example> with_two_dates_;
  std::optional<example> with_short_year_;
};

}  // namespace tablecast::cli
