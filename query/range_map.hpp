#pragma once

#include "catalog/snapshot.hpp"
#include "published.hpp"
#include "range_directory.hpp"
#include "served_table.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// What a node serves at one moment.
struct routing_table {
  using table_ptr = std::shared_ptr<const served_table>;
  using range_ptr = std::shared_ptr<const served_range>;

  /// The latest that the node has. The rest follows it within moments.
  catalog_ptr catalog = std::make_shared<const catalog_snapshot>();

  error catalog_failure;  ///< Why the next version could not be stored.

  boost::container::flat_map<pool_id, replica_ptr> replicas;
  boost::container::flat_map<pool_id, pool_ptr> pools;  ///< The replicas that it leads.
  std::vector<problem> log_problems;                    ///< From `log_store::maintain`.
  boost::container::flat_map<table_id, table_ptr> tables;
  /// Each key is a view of its table's name.
  boost::container::flat_map<std::string_view, table_ptr, less_ignoring_case> tables_by_name;
  range_directory<range_ptr> ranges;

  /// Rises whenever `ranges` changes.
  std::uint64_t ranges_version = 0;

  /// The operations and written bytes of each table's ranges that have been replaced.
  boost::container::flat_map<table_id, usage> retired_usage;

  /// Whether all of the above follows the catalog.
  bool is_reconciled = true;

  /// The tables that have yet to follow it, and when each may no longer be served as it is.
  std::map<std::string, time_point, less_ignoring_case> outdated_at;

  usage retired_usage_of(table_id table) const {
    return retired_usage.contains(table) ? retired_usage.at(table) : usage();
  }

  /// Whether it has all the table's ranges. Throws `errc::table_not_found`.
  bool has_whole(table_id id) const;

  std::vector<pool_ptr> all_pools() const;

  void put(const table_ptr& table);
  void erase(const served_table& table);
};

inline error moved_error() { return {errc::moved, "the range is not on this node"}; }

/// The latest routing table, which the host publishes and any thread reads.
///
/// A lookup throws `errc::table_not_found` if the table is not there, and `errc::moved` if the
/// range is on another node.
class range_map {
 public:
  using table_ptr = routing_table::table_ptr;
  using range_ptr = routing_table::range_ptr;

  /// Let go of it soon, since it keeps the pools open.
  std::shared_ptr<const routing_table> current() const { return current_.get(); }

  /// For the host alone. Publishes a copy that `change` has been applied to.
  void update(const std::function<void(routing_table&)>& change);

  catalog_ptr catalog() const;

  /// Throws `errc::unavailable` if the table is outdated.
  table_ptr table(std::string_view name) const;
  table_ptr table(table_id id) const;

  /// Also finds the table that holds an index's rows, as TABLE.INDEX.
  table_ptr table_or_index(std::string_view name) const;

  /// Gives null instead.
  table_ptr find_table(table_id id) const;

  /// In alphabetical order, with those of indexes.
  std::vector<table_ptr> tables() const;

  /// Null if it is on another node.
  range_ptr find_range(const range_place& place) const;
  range_ptr range_at(shard_ref shard, std::string_view partition_key) const;

  /// Those that start inside the region, in key order.
  std::vector<range_ptr> ranges_in(const region& keys) const { return current()->ranges.in(keys); }

  /// Whether all the table's ranges are on this node.
  bool has_whole(table_id id) const;

  /// This node's, in the order in which they were added.
  std::vector<pool_ptr> pools() const;

  /// Throws `errc::moved` if another node leads it, and `not_found` if it has been removed.
  pool_ptr pool(pool_id id) const;

  /// Gives null instead.
  pool_ptr find_pool(pool_id id) const;

  /// With those that it does not lead.
  std::vector<replica_ptr> replicas() const;

  /// Whether a range has been looked up, or anything published, since the last call.
  bool take_activity() const { return is_active_.exchange(false); }

 private:
  published<routing_table> current_{routing_table()};
  mutable std::atomic<bool> is_active_ = true;
};

}  // namespace tablecast
