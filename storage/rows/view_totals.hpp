#pragma once

#include <tablecast/index.hpp>

#include "rows/index_rows.hpp"

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

/// The totals of one group of a view. They are stored in the group's partition under the empty
/// RowKey, and change in the same batch as its members, which makes replaying a change harmless.
class group_totals {
 public:
  /// `stored` is empty for a group with no members.
  explicit group_totals(const std::optional<std::string>& stored);
  ~group_totals();

  /// Each is a member's stored row, or empty if the entity is not a member.
  void replace(const std::optional<std::string>& before, const std::optional<std::string>& after);

  /// Empty if no members are left. It depends only on who the members are.
  std::optional<std::string> encode() const;

  /// Without the minimums and maximums.
  view_row to_row(const index_options& definition) const;

 private:
  /// `sign` is 1 for a member that joins, and -1 for one that leaves.
  void add(const view_member& member, int sign);

  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace tablecast
