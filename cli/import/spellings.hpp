// Numbers and dates as people and spreadsheets write them.
#pragma once

#include "import/import_rules.hpp"

namespace tablecast::cli {

struct spelt_number {
  std::string plain;  ///< With a point, and no grouping.
  bool is_whole = true;
  /// False if the spelling says more than the number, as that of 007, +44 or 1E5 may.
  bool is_only_a_number = true;

  bool fits(value_type type) const;
};

/// The other of the two marks may group thousands.
std::optional<spelt_number> read_number(std::string_view text, decimal_mark mark);

struct spelt_date {
  /// The same, unless the text is like 03/04/2020. Both are empty if it is no date.
  std::optional<datetime> day_first;
  std::optional<datetime> month_first;
  bool has_short_year = false;  ///< It is taken to be from 1969 to 2068.

  bool is_date() const { return day_first || month_first; }
};

/// Without a zone, the time is UTC. By custom 03.04.2020 has the day first, so it has two readings
/// only if the user has given an order.
spelt_date read_date(std::string_view text, bool is_order_given = false);

}  // namespace tablecast::cli
