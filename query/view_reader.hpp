#pragma once

#include <tablecast/index.hpp>

#include "table_reader.hpp"

#include <map>
#include <optional>
#include <string>

namespace tablecast {

/// With snapshots of a view's ranges, this gives all its groups as of one moment. The ranges alone
/// do not, since the view's actor writes a transaction's groups to each of them separately.
struct view_snapshot {
  index_record view;

  /// The totals that differ from those in the snapshots, by group. Empty if no member is left.
  std::map<std::string, std::optional<std::string>> corrected{};

  /// The same for the rows that give minimums and maximums.
  derived_changes corrected_extremes{};
};

// Failures are exceptions.

/// Takes the snapshots of the view's ranges, in place of those that `ranges` has.
view_snapshot take_view_snapshot(const table_reader& table, table_snapshot& ranges,
                                 std::string_view name, const view_query& asked);

page<view_row> build_view_page(const table_reader& table, const view_query& asked,
                               const view_snapshot& snapshot);

}  // namespace tablecast
