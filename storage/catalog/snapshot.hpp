#pragma once

#include <tablecast/status.hpp>

#include "catalog/records.hpp"
#include "catalog/replica_set.hpp"
#include "rows/table_record.hpp"
#include "text.hpp"

#include <boost/container/flat_map.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// The catalog at one version, but for its events. It never changes, and later versions share with
/// it the records that have not changed.
class catalog_snapshot {
 public:
  template <class Key, class T, class Less = std::less<>>
  using shared_map = boost::container::flat_map<Key, std::shared_ptr<const T>, Less>;

  struct lookup_map {
    std::string name;  ///< As it was first spelt.
    std::optional<pool_id> default_pool{};
    std::map<std::string, pool_id, std::less<>> pools{};
  };

  /// Throws `errc::corruption` for a record that cannot be read.
  catalog_snapshot with(const catalog_update& update) const;

  const catalog_version& version() const { return version_; }

  /// The last id that was given to a table, an index or a pool.
  std::uint32_t last_id() const { return last_id_; }

  // Tables. A change that was cut short can leave records that are no table's: those of one that is
  // not ready, and the rows' table of an index that its owner does not list.

  const shared_map<table_id, table_record>& table_records() const { return tables_; }

  /// These three pass over such records, and the first two give null if there is no such table.
  std::shared_ptr<const table_record> find_table(table_id id) const;
  std::shared_ptr<const table_record> find_table(std::string_view name) const;
  /// Never gives an index's table. Throws `errc::table_not_found` or `invalid_table_name`.
  std::shared_ptr<const table_record> table(std::string_view name) const;

  const shared_map<table_id, index_progress>& progress() const { return progress_; }

  /// Where the table's shards start out, by their keys in the catalog.
  std::vector<std::pair<std::string, std::shared_ptr<const std::vector<placed_range>>>>
  initial_ranges(table_id table) const;

  /// Table 0 is the store.
  annotation_map annotations(table_id table) const;

  // Pools.

  /// With those that are being added or removed.
  const shared_map<pool_id, pool_record>& pool_records() const { return pools_; }

  /// These pass over those. The last two throw `errc::not_found`.
  std::vector<pool_record> pools() const;
  const pool_record* find_pool(pool_id id) const;
  const pool_record& pool(pool_id id) const;
  const pool_record& pool(std::string_view name) const;

  /// The nodes that have a pool or a replica. Only they can become the supervisor.
  std::set<std::string> members() const;

  // Replicas.

  /// How many each pool should have. Empty if nobody has ever chosen, which means one.
  std::optional<std::uint32_t> copies() const { return copies_; }

  replica_set replicas(const pool_record& pool) const;

  /// Those of a pool that is ready, if the node has one of them.
  std::optional<replica_set> replicas_on(std::string_view node, pool_id pool) const;

  /// Of each pool that is ready, as `replica_set::leader`.
  std::map<pool_id, std::string> leaders() const;

  /// The nodes that may take replicas: each has a pool of its own that is not drained.
  std::set<std::string> open_nodes() const;

  /// `copies`, as far as there are such nodes.
  std::size_t copies_wanted() const;

  bool has_shared_logs() const;

  // Lookup maps, and what they demand of ranges.

  const shared_map<std::string, lookup_map, less_ignoring_case>& lookup_maps() const {
    return lookup_maps_;
  }

  /// Throws `errc::not_found`.
  const lookup_map& lookup(std::string_view name) const;

  /// The pool that must hold the span, given that it crosses none of the table's `boundaries`.
  std::optional<pool_id> pin_of(const table_record& table, const range_span& span) const;

  /// Whether the span, which starts with a whole range, may be one range on that pool.
  bool may_hold(const table_record& table, const range_span& span, pool_id home) const;

  /// Whether the lookup map lets two neighbours be one range.
  bool have_one_pin(const table_record& table, const range_span& a, const range_span& b) const;

  /// The PartitionKeys at which the table's ranges must start, in order.
  std::vector<std::string> boundaries(const table_record& table) const;

  /// The maps that send something to the pool.
  std::vector<std::string> maps_that_name(pool_id pool) const;

 private:
  /// `copied` has the lookup maps that are not shared with an earlier snapshot.
  void apply(const effects::change& change,
             std::map<std::string, std::shared_ptr<lookup_map>>& copied);

  catalog_version version_;
  std::uint32_t last_id_ = 0;
  shared_map<table_id, table_record> tables_;
  shared_map<table_id, index_progress> progress_;
  shared_map<std::string, std::vector<placed_range>> initial_ranges_;
  shared_map<table_id, annotation_map> annotations_;
  shared_map<pool_id, pool_record> pools_;
  std::optional<std::uint32_t> copies_;
  shared_map<pool_id, replica_set> replicas_;
  shared_map<std::string, lookup_map, less_ignoring_case> lookup_maps_;
};

using catalog_ptr = std::shared_ptr<const catalog_snapshot>;

/// Those that start in the region, which is within one table, in order.
std::vector<placed_range> initial_ranges_in(const catalog_snapshot& catalog, const region& keys);

/// What a call on the table by this name fails with, given that there is none.
error no_such_table(std::string_view name);

inline error dropped_error() { return {errc::table_not_found, "the table has been dropped"}; }

bool is_same_name(std::string_view a, std::string_view b);

}  // namespace tablecast
