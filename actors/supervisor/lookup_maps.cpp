#include "supervisor/lookup_maps.hpp"

#include <tablecast/limits.hpp>

#include "sharding.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tablecast {

lookup_maps::lookup_maps(catalog& records) : catalog_(records) {
  remember(catalog_.lookup_entries());
}

void lookup_maps::reload() {
  lookup_maps stored(catalog_);
  const std::lock_guard lock(mutex_);
  maps_.swap(stored.maps_);
}

std::vector<std::string> lookup_maps::names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> found;
  found.reserve(maps_.size());
  for (const auto& [name, each] : maps_) found.push_back(name);
  return found;
}

lookup_maps::contents lookup_maps::at(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = maps_.find(name);
  if (found != maps_.end()) return found->second;
  throw exception(errc::not_found, "there is no lookup map " + excerpt(name));
}

std::string lookup_maps::edit(std::string_view name, std::vector<lookup_entry> edits) {
  result<void>(check_name("lookup map", name)).value();
  const auto known = maps_.find(name);
  std::string spelling(known == maps_.end() ? name : known->first);
  if (known == maps_.end()) edits.insert(edits.begin(), lookup_entry{});
  for (lookup_entry& each : edits) {
    each.map = spelling;
    if (each.shard_key) check_key("shard key", *each.shard_key).value();
  }
  check_room(name, edits);
  if (!edits.empty()) catalog_.put(edits);
  remember(edits);
  return spelling;
}

void lookup_maps::check_room(std::string_view name, const std::vector<lookup_entry>& edits) const {
  const auto known = maps_.find(name);
  std::map<std::string_view, bool> is_mapped;
  for (const lookup_entry& each : edits) {
    if (each.shard_key) is_mapped[*each.shard_key] = each.pool.has_value();
  }
  std::size_t entries = known == maps_.end() ? 0 : known->second.pools.size();
  for (const auto& [key, will_be] : is_mapped) {
    if (will_be) ++entries;
    if (known != maps_.end() && known->second.pools.contains(key)) --entries;
  }
  if (entries <= limits::lookup_entries_max) return;
  throw exception(errc::limit_reached,
                  fmt::format("lookup map {} would have {} entries; the limit is {}", name, entries,
                              limits::lookup_entries_max));
}

void lookup_maps::remember(const std::vector<lookup_entry>& entries) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, shard_key, pool] : entries) {
    contents& edited = maps_.try_emplace(name, contents{name}).first->second;
    if (!shard_key) {
      edited.default_pool = pool;
    } else if (pool) {
      edited.pools[*shard_key] = *pool;
    } else {
      edited.pools.erase(*shard_key);
    }
  }
}

std::optional<pool_id> lookup_maps::pool_for(const table_record& table,
                                             const range_span& span) const {
  if (table.strategy != sharding::lookup) return std::nullopt;
  const std::optional<std::string> shard_key = shard_key_of(table, span);
  const std::lock_guard lock(mutex_);
  const contents& used = maps_.at(table.lookup_map);
  const auto entry = shard_key ? used.pools.find(*shard_key) : used.pools.end();
  return entry == used.pools.end() ? used.default_pool : entry->second;
}

std::vector<std::string> lookup_maps::boundaries(const table_record& table) const {
  if (table.strategy != sharding::lookup || has_shard_per_suffix(table)) return {};
  const contents used = at(table.lookup_map);
  std::set<std::string> keys;
  for (const auto& [shard_key, pool] : used.pools) {
    if (pool == used.default_pool) continue;
    for (const range_span& span : spans_of(table, shard_key)) keys.insert({span.start, span.end});
  }
  keys.erase("");
  keys.erase(end_of_keys);
  return {keys.begin(), keys.end()};
}

std::vector<std::string> lookup_maps::maps_that_name(pool_id pool) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> found;
  for (const auto& [name, each] : maps_) {
    const auto names_it = [&](const auto& entry) { return entry.second == pool; };
    if (each.default_pool == pool || std::ranges::any_of(each.pools, names_it))
      found.push_back(name);
  }
  return found;
}

}  // namespace tablecast
