#pragma once

#include <tablecast/filter.hpp>
#include <tablecast/limits.hpp>
#include <tablecast/value.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// An index over a table's entities. An entity that lacks a part of the key is left out.
struct index_options {
  /// The properties or paths that make the key, most significant first. `cast[]` stands for each
  /// element of the JSON array in the string `cast`; one part at most may be of that form.
  std::vector<std::string> on;

  /// What the index copies, so that a query that needs no more never reads the table. With neither
  /// of these, it holds keys only.
  std::vector<std::string> include{};
  bool include_all = false;

  /// Only the entities that match are indexed.
  filter where{};

  /// Kept in each entity's own partition, and written atomically with it. It serves only queries
  /// that name one partition.
  bool local = false;

  /// Refuses a write that would give two entities the same key: two of the table, or else of one
  /// partition or tenant if the index is `local` or `per_tenant`.
  bool unique = false;

  /// Kept apart for each of the table's shard keys, and under lookup sharding on that key's pool.
  /// It serves only queries that stay within one shard key.
  bool per_tenant = false;

  /// Needed if the table has keys on a reserved pool, unless the index is local or per tenant.
  bool may_leave_reserved_pools = false;
};

/// Counts, sums, minimums and maximums by group, over all of a table's shards.
struct view_options {
  /// As `index_options::on`. With none, all the entities are one group.
  std::vector<std::string> group_by{};

  /// The properties to total. Values that are not numbers are passed over.
  std::vector<std::string> sum{};

  // As in `index_options`.
  filter where{};
  bool per_tenant = false;
  bool may_leave_reserved_pools = false;

  /// The properties whose lowest and highest values to keep, in an index's order. NaN is passed
  /// over. Each property costs one more row for each entity.
  std::vector<std::string> min{};
  std::vector<std::string> max{};
};

enum class index_state : std::uint8_t {
  building = 0,  ///< The entities that were there before it are being read.
  ready = 1,
  stale = 2,   ///< It could not be written to for too long, and is about to be rebuilt.
  failed = 3,  ///< A unique index that the table's entities violate. Mend them, and rebuild it.
};

std::string_view to_string(index_state state);

/// An index or a view. While one is being replaced, the new one follows it under the same name.
///
/// For a view, `on` holds the groups' properties and `include` the summed ones,
/// with the others as `min(NAME)` and `max(NAME)`.
struct index_info {
  std::string table;
  std::string name;
  bool is_view = false;
  index_options definition;

  index_state state = index_state::building;
  std::string problem;  ///< Why it is stale or has failed, or why its last write did.

  std::uint64_t backfilled_entities = 0;
  double backfilled_share = 0;  ///< From 0 to 1, estimated from sizes on disk.

  /// The age and the size of the changes that it has yet to apply.
  std::chrono::microseconds lag{};
  std::uint64_t backlog_bytes = 0;

  std::uint64_t stored_bytes = 0;  ///< 0 for a local index, whose rows count with the table's.
  datetime last_used;              ///< By a query, or else when it was created.
};

/// What comparing an index or a view with its table found.
struct index_check {
  std::uint64_t entities = 0;
  std::uint64_t rows = 0;
  std::uint64_t faults = 0;           ///< Rows that are missing, surplus or wrong.
  std::vector<std::string> examples;  ///< Of the first few.
};

/// One property's numbers in one group. The sum is kept exactly, and rounded once when it is read.
struct total {
  std::uint64_t count = 0;
  double sum = 0;

  /// Set if the exact sum is a whole number that fits.
  std::optional<std::int64_t> whole_sum = 0;

  /// NaN if there are no numbers.
  double average() const { return sum / static_cast<double>(count); }
};

struct view_row {
  std::string tenant;  ///< The shard key, for a view that is per tenant.

  /// Equal numbers share a group, which shows the narrowest type that holds them.
  std::vector<value> group;

  std::uint64_t count = 0;
  std::map<std::string, total, std::less<>> totals;

  /// These lack a property that no entity of the group has.
  property_map min{};
  property_map max{};
};

struct view_query {
  /// Only the groups that start with these values.
  std::vector<value> group{};

  /// For a view that is per tenant: only this shard key's groups. `group` then needs it.
  std::optional<std::string> tenant{};

  /// Does not wait for the view to catch up.
  bool eventual = false;

  std::size_t page_size = limits::page_entities_max;
  std::string continuation{};
};

}  // namespace tablecast
