#include "admin/births.hpp"

#include <map>

namespace tablecast {

void record_births(node& store, const std::vector<placed_range>& ranges) {
  if (store.peers) return store.catalog.put_births(ranges);
  std::map<pool_id, effects> descriptors;
  for (const auto& [range, home] : ranges) put_descriptor(descriptors[home], range);
  for (auto& [home, changes] : descriptors) store.pools.at(home)->apply(std::move(changes));
}

void serve_shards(node& store, const range_map::table_ptr& table, std::uint32_t first_shard) {
  std::vector<placed_range> births = store.catalog.births(table->id);
  std::erase_if(births,
                [&](const placed_range& each) { return each.span().shard.shard >= table->shards; });
  const region keys = region::of_shards(table->id, first_shard, table->shards);
  const write_rules rules = table->rules();
  std::vector<hosted_range> ranges;
  for (const pool_ptr& home : store.pools.all()) {
    home->claim_births(births);
    for (range_descriptor& range : home->stored_ranges(keys))
      ranges.push_back({std::move(range), home, rules});
  }
  store.supervisor.replace(keys, std::move(ranges));
  store.map.put_table(table);
}

}  // namespace tablecast
