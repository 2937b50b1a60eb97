#include "index_snapshot.hpp"

#include "filter_node.hpp"
#include "rows/index_key.hpp"

#include <algorithm>

namespace tablecast {

sort_key sort_key_of(const entity_key& key) {
  sort_key encoded;
  append_entity_key(encoded, key.partition_key, key.row_key);
  return encoded;
}

std::optional<sort_key> place_in_query(const query_request& request, const index_choice& chosen,
                                       const entity_key& key, const record& body) {
  if (!matches(request.where, key.partition_key, key.row_key, body)) return std::nullopt;
  if (request.options.index.empty()) return sort_key_of(key);
  std::vector<std::string> keys = chosen.index->shape()->keys_of(key, body);
  std::erase_if(keys, [&](const std::string& each) {
    const auto above = std::ranges::upper_bound(chosen.plan.keys, each, {}, &key_interval::high);
    return above == chosen.plan.keys.end() || each < above->low;
  });
  if (keys.empty()) return std::nullopt;
  return request.options.descending ? keys.back() : keys.front();
}

// The log is read after all the snapshots have been taken. An entity that it does not mention was
// the same in each of them, so the index has it right.
index_snapshot take_index_snapshot(const table_reader& table, const query_request& request,
                                   const index_choice& chosen, const unapplied_log* unapplied) {
  index_snapshot taken{chosen, table.expiry_for_read(*chosen.index)};
  // A local index is in the same snapshot as its entities, which the first page takes.
  if (!chosen.index->log()) return taken;

  for (const key_interval& keys : chosen.plan.keys)
    table.hold_index_keys(chosen.index->record().id, keys);
  // The index may have entities of a shard that the table has gained since the query began.
  const table_reader entities = table.refreshed();
  for (shard_seeks& rest : entities.plan(request.where, direction::ascending)) {
    for (; !rest.seeks.empty(); entities.open_next(rest)) table.check_may_go_on();
  }
  if (unapplied != nullptr)
    unapplied->read([&](const entity_key& key, const auto& /*row*/) { taken.changed.insert(key); });
  chosen.index->check_sound();

  for (const entity_key& key : taken.changed) {
    const std::optional<entity> found =
        std::move(entities.look_up({&key, 1}, expired_rows::hide).front());
    if (!found) continue;
    if (auto place = place_in_query(request, chosen, key, record::of(*found)))
      taken.places.emplace(std::move(*place), key);
  }
  return taken;
}

}  // namespace tablecast
