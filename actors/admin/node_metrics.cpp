#include "admin/node_metrics.hpp"

#include "balancer/surveyor.hpp"

namespace tablecast {

void add_node_metrics(const node& store, store_metrics& metrics) {
  std::map<table_id, table_metrics> tables;
  // A range that is replaced between the two readings would be missed, and a counter would fall.
  for (std::optional<std::uint64_t> version; version != store.map.version();) {
    version = store.map.version();
    tables.clear();
    for (const auto& table : store.map.tables()) {
      if (table->owner) continue;
      const usage retired = store.map.retired_usage(table->id);
      table_metrics& total =
          tables[table->id] = {table->name, 0, 0, retired.operations, retired.written_bytes};
      for (const auto& range : store.map.ranges_in(region::of_table(table->id))) {
        const usage done = range->meter->totals();
        total.operations += done.operations;
        total.written_bytes += done.written_bytes;
      }
    }
  }

  const survey own = survey_own_layout(store, region::everything());
  std::map<pool_id, pool_metrics> pools;
  for (const pool_report& each : own.pools) pools[each.id] = {each.name, each.capacity};
  for (const range_report& range : own.ranges) {
    if (const auto table = tables.find(range.span.shard.table); table != tables.end()) {
      ++table->second.ranges;
      table->second.stored_bytes += range.stored_bytes;
    }
    if (const auto home = pools.find(range.pool); home != pools.end()) {
      ++home->second.ranges;
      home->second.stored_bytes += range.stored_bytes;
      home->second.queued_bytes += range.queued_bytes;
    }
  }
  for (auto& [id, each] : tables) metrics.tables.push_back(std::move(each));
  for (auto& [id, each] : pools) metrics.pools.push_back(std::move(each));
  metrics.is_supervisor = store.is_supervising();
}

}  // namespace tablecast
