#pragma once

#include "host/move_registry.hpp"
#include "host/partition_set.hpp"

#include <cstdint>

namespace tablecast {

/// Makes what this node serves of a table agree with the catalog. Each call may be repeated, and
/// those for one table must not overlap.
class table_reconciler {
 public:
  table_reconciler(const node_context& context, range_map& routes, partition_set& partitions,
                   move_registry& moves)
      : context_(context), routes_(routes), partitions_(partitions), moves_(moves) {}

  /// With the tables that hold the rows of its indexes.
  future<void> reconcile(catalog_ptr catalog, table_id id);

  /// Erases all that the pools hold of a table that is gone.
  future<void> erase_data(table_id id);

 private:
  future<void> reconcile_one(catalog_ptr catalog, table_id id);
  future<void> change_rules(range_map::table_ptr before, range_map::table_ptr after);
  future<void> serve_shards(catalog_ptr catalog, range_map::table_ptr table,
                            std::uint32_t first_shard);
  future<void> withdraw(range_map::table_ptr table);

  const node_context context_;
  range_map& routes_;
  partition_set& partitions_;
  move_registry& moves_;
};

}  // namespace tablecast
