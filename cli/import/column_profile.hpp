#pragma once

#include "formats/cell.hpp"
#include "import/import_rules.hpp"

#include <array>

namespace tablecast::cli {

/// How a column's cells become values.
struct column_reading {
  /// For the cells that declare none. Empty leaves each its own.
  std::optional<value_type> type{};
  bool overrides_declared = false;
  decimal_mark mark = decimal_mark::point;
  date_order order = date_order::day_first;

  /// Takes its text. Null for a cell that is empty.
  result<value> read(cell& given) const;
};

/// What all of a column's cells could be without loss.
class column_profile {
 public:
  explicit column_profile(std::optional<value_type> forced) : forced_(forced) {}

  void add(const cell& given, std::uint64_t line);

  /// The mark that its numbers can only have.
  std::optional<decimal_mark> evident_mark() const;

  /// Throws, with the option that settles it, if the cells can be read in two ways. `rules.mark`
  /// may come from other columns.
  column_reading decide(const std::string& heading, const type_rules& rules,
                        bool trusts_point) const;

  /// If most cells are numbers, the first that is not; for people.
  std::string obstacle_to_numbers() const;

 private:
  /// Under one decimal mark.
  struct number_fit {
    bool are_numbers = true;
    std::array<bool, 3> fit{true, true, true};  // Int32, Int64 and Double.
  };

  struct example {
    std::string text;
    std::uint64_t line = 0;
  };

  void add_number(std::string_view text, std::uint64_t line, bool must_be_one);
  void add_date(std::string_view text, std::uint64_t line, bool must_be_one);
  void watch_for_outlier(std::string_view text, std::uint64_t line);
  void add_json(const cell& given);
  bool allows(decimal_mark mark) const {
    return numbers_.at(static_cast<std::size_t>(mark)).are_numbers;
  }
  std::optional<decimal_mark> choose_mark(const std::string& heading, const type_rules& rules,
                                          bool trusts_point) const;
  date_order choose_order(const std::string& heading, const type_rules& rules) const;
  value_type narrowest_type(std::optional<decimal_mark> mark) const;

  std::optional<value_type> forced_;
  std::optional<value_type> hint_;
  bool has_untyped_ = false;
  bool are_booleans_ = true;
  bool are_guids_ = true;

  std::array<number_fit, 2> numbers_;  // By `decimal_mark`.
  std::optional<example> with_mark_;
  bool has_comma_ = false;

  std::size_t sampled_ = 0;
  std::size_t sampled_numbers_ = 0;
  std::optional<example> outlier_;

  std::array<bool, 2> are_dates_{true, true};  // By `date_order`.
  std::optional<example> with_two_dates_;
  std::optional<example> with_short_year_;
};

}  // namespace tablecast::cli
