#include "protocol/consumers.hpp"

#include <algorithm>

namespace tablecast {
namespace {

/// Every pool must answer, since any may have had a consumer's last write.
future<std::vector<consumer_record>> ask_pools_for(messenger* nodes, catalog_ptr catalog,
                                                   std::vector<consumer_record> consumers) {
  std::vector<std::uint32_t> ids(consumers.size());
  std::ranges::transform(consumers, ids.begin(), &consumer_record::id);
  std::map<pool_id, std::string> unheard = catalog->leaders();
  if (nodes->is_in_cluster() &&
      std::ranges::any_of(unheard, [](const auto& each) { return each.second.empty(); }))
    throw exception(errc::moved, "a pool is between two leaders");
  for (const auto& [node, reply] : nodes->ask_leaders<find_consumer_positions>(unheard, ids)) {
    const find_consumer_positions::reply found = co_await reply;
    for (const auto& [home, positions] : found) {
      if (unheard.contains(home) && unheard[home] == node) unheard.erase(home);
      for (std::size_t i = 0; i < consumers.size(); ++i)
        consumers[i].position = std::max(consumers[i].position, positions.at(i));
    }
  }
  if (!unheard.empty()) throw exception(errc::moved, "a pool has changed its leader");
  co_return consumers;
}

}  // namespace

future<std::vector<consumer_record>> locate_consumers(messenger& nodes, const range_map& map,
                                                      std::vector<consumer_record> stored) {
  if (stored.empty()) return future<std::vector<consumer_record>>(std::move(stored));
  return nodes.with_retries<std::vector<consumer_record>>(
      [&nodes, &map, stored] { return ask_pools_for(&nodes, map.catalog(), stored); });
}

bool raise_positions(table_record& table, const positions_by_consumer& latest) {
  if (!table.feed) return false;
  bool has_changed = false;
  for (consumer_record& each : table.feed->consumers) {
    const auto found = latest.find(each.id);
    if (found == latest.end() || found->second <= each.position) continue;
    each.position = found->second;
    has_changed = true;
  }
  return has_changed;
}

}  // namespace tablecast
