#include "catalog/snapshot.hpp"

#include "catalog/encoding.hpp"
#include "rows/sharding.hpp"
#include "validation.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cstddef>

namespace tablecast {
namespace {

template <class Key, class T>
void put_or_erase(catalog_snapshot::shared_map<Key, T>& records, const Key& key,
                  const std::optional<std::string>& stored) {
  if (stored) {
    records[key] = std::make_shared<const T>(decode<T>(*stored));
  } else {
    records.erase(key);
  }
}

}  // namespace

bool is_same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && boost::iequals(a, b, std::locale::classic());
}

error no_such_table(std::string_view name) {
  if (error illegal = check_table_name(name)) return illegal;
  return {errc::table_not_found, "there is no table " + excerpt(name)};
}

catalog_snapshot catalog_snapshot::with(const catalog_update& update) const {
  catalog_snapshot next = update.after ? *this : catalog_snapshot();
  next.version_ = update.reaches;
  std::map<std::string, std::shared_ptr<lookup_map>> copied;
  for (const effects::change& each : update.changes) next.apply(each, copied);
  return next;
}

void catalog_snapshot::apply(const effects::change& change,
                             std::map<std::string, std::shared_ptr<lookup_map>>& copied) {
  const auto& [in, key, stored] = change;
  const std::uint32_t id = catalog_keys::id_in(key);
  switch (key.at(0)) {
    case catalog_keys::last_id: last_id_ = decode<std::uint32_t>(stored.value()); break;
    case catalog_keys::table: put_or_erase(tables_, id, stored); break;
    case catalog_keys::progress: put_or_erase(progress_, id, stored); break;
    case catalog_keys::initial_ranges: put_or_erase(initial_ranges_, key, stored); break;
    case catalog_keys::pool: put_or_erase(pools_, id, stored); break;
    case catalog_keys::replicas: put_or_erase(replicas_, id, stored); break;
    case catalog_keys::copies: copies_ = decode<std::uint32_t>(stored.value()); break;
    case catalog_keys::annotation: {
      annotation_map edited = annotations(id);
      const std::string name = key.substr(1 + sizeof id);
      stored ? void(edited[name] = decode<std::string>(*stored)) : void(edited.erase(name));
      annotations_.erase(id);
      if (!edited.empty()) annotations_[id] = std::make_shared<annotation_map>(std::move(edited));
      break;
    }
    case catalog_keys::lookup: {
      const std::size_t slash = key.find('/');
      const std::string name = key.substr(1, slash - 1);
      std::shared_ptr<lookup_map>& edited = copied[name];
      if (!edited) {
        std::shared_ptr<const lookup_map>& shared = lookup_maps_[name];
        shared = edited = std::make_shared<lookup_map>(shared ? *shared : lookup_map{name});
      }
      const auto pool = stored ? decode<lookup_entry>(*stored).pool : std::nullopt;
      if (slash == std::string::npos) {
        edited->default_pool = pool;
      } else if (pool) {
        edited->pools[key.substr(slash + 1)] = *pool;
      } else {
        edited->pools.erase(key.substr(slash + 1));
      }
      break;
    }
    default: break;
  }
}

std::shared_ptr<const table_record> catalog_snapshot::find_table(table_id id) const {
  const auto found = tables_.find(id);
  if (found == tables_.end() || !found->second->ready) return nullptr;
  if (!found->second->owner) return found->second;
  const auto owner = find_table(*found->second->owner);
  return owner && std::ranges::count(owner->indexes, id, &index_record::id) > 0 ? found->second
                                                                                : nullptr;
}

std::shared_ptr<const table_record> catalog_snapshot::find_table(std::string_view name) const {
  for (const auto& [id, each] : tables_) {
    if (is_same_name(each->name, name) && find_table(id)) return each;
  }
  return nullptr;
}

std::shared_ptr<const table_record> catalog_snapshot::table(std::string_view name) const {
  if (auto found = find_table(name); found && !found->owner) return found;
  throw exception(no_such_table(name));
}

std::vector<std::pair<std::string, std::shared_ptr<const std::vector<placed_range>>>>
catalog_snapshot::initial_ranges(table_id table) const {
  const auto first_of = [&](table_id id) {
    return initial_ranges_.lower_bound(catalog_keys::of(catalog_keys::initial_ranges, id));
  };
  return {first_of(table), first_of(table + 1)};
}

std::vector<placed_range> initial_ranges_in(const catalog_snapshot& catalog, const region& keys) {
  std::vector<placed_range> found;
  for (const auto& [key, ranges] : catalog.initial_ranges(keys.low.shard.table)) {
    std::ranges::copy_if(*ranges, std::back_inserter(found), [&](const placed_range& each) {
      return keys.contains(each.span().first());
    });
  }
  return found;
}

annotation_map catalog_snapshot::annotations(table_id table) const {
  const auto found = annotations_.find(table);
  return found == annotations_.end() ? annotation_map() : *found->second;
}

std::vector<pool_record> catalog_snapshot::pools() const {
  std::vector<pool_record> ready;
  for (const auto& [id, each] : pools_) {
    if (each->ready) ready.push_back(*each);
  }
  return ready;
}

const pool_record* catalog_snapshot::find_pool(pool_id id) const {
  const auto found = pools_.find(id);
  return found != pools_.end() && found->second->ready ? found->second.get() : nullptr;
}

const pool_record& catalog_snapshot::pool(pool_id id) const {
  if (const pool_record* found = find_pool(id)) return *found;
  throw exception(errc::not_found, "the pool has been removed");
}

const pool_record& catalog_snapshot::pool(std::string_view name) const {
  for (const auto& [id, each] : pools_) {
    if (each->ready && is_same_name(each->settings.name, name)) return *each;
  }
  throw exception(errc::not_found, "there is no pool " + excerpt(name));
}

std::set<std::string> catalog_snapshot::members() const {
  std::set<std::string> nodes;
  for (const auto& [id, each] : pools_) {
    const replica_set set = replicas(*each);
    if (set.is_lost() || (!each->ready && !each->is_being_removed())) continue;
    nodes.insert(each->settings.node);
    nodes.insert(set.nodes.begin(), set.nodes.end());
  }
  return nodes;
}

replica_set catalog_snapshot::replicas(const pool_record& pool) const {
  const auto found = replicas_.find(pool.id);
  return found == replicas_.end() ? replica_set{{pool.settings.node}} : *found->second;
}

std::optional<replica_set> catalog_snapshot::replicas_on(std::string_view node,
                                                         pool_id pool) const {
  const pool_record* record = find_pool(pool);
  if (record == nullptr) return std::nullopt;
  replica_set set = replicas(*record);
  return set.contains(node) ? std::optional(std::move(set)) : std::nullopt;
}

std::map<pool_id, std::string> catalog_snapshot::leaders() const {
  std::map<pool_id, std::string> found;
  for (const auto& [id, each] : pools_) {
    if (each->ready) found[id] = replicas(*each).leader();
  }
  return found;
}

std::set<std::string> catalog_snapshot::open_nodes() const {
  std::set<std::string> nodes;
  for (const auto& [id, each] : pools_) {
    if (each->ready && !each->is_drained) nodes.insert(each->settings.node);
  }
  return nodes;
}

std::size_t catalog_snapshot::copies_wanted() const {
  return std::clamp<std::size_t>(open_nodes().size(), 1, copies_.value_or(1));
}

bool catalog_snapshot::has_shared_logs() const {
  return std::ranges::any_of(replicas_, [](const auto& each) { return each.second->log.id != 0; });
}

const catalog_snapshot::lookup_map& catalog_snapshot::lookup(std::string_view name) const {
  const auto found = lookup_maps_.find(name);
  if (found != lookup_maps_.end()) return *found->second;
  throw exception(errc::not_found, "there is no lookup map " + excerpt(name));
}

std::optional<pool_id> catalog_snapshot::pin_of(const table_record& table,
                                                const range_span& span) const {
  if (table.strategy != sharding::lookup) return std::nullopt;
  const std::optional<std::string> shard_key = shard_key_of(table, span);
  const lookup_map& used = lookup(table.lookup_map);
  const auto entry = shard_key ? used.pools.find(*shard_key) : used.pools.end();
  return entry == used.pools.end() ? used.default_pool : entry->second;
}

bool catalog_snapshot::may_hold(const table_record& table, const range_span& span,
                                pool_id home) const {
  if (const auto pin = pin_of(table, span)) return *pin == home;
  const pool_record* record = find_pool(home);
  return record != nullptr && record->is_open();
}

bool catalog_snapshot::have_one_pin(const table_record& table, const range_span& a,
                                    const range_span& b) const {
  const auto pin = pin_of(table, {a.shard, a.start, b.end});
  return pin_of(table, a) == pin && pin_of(table, b) == pin;
}

std::vector<std::string> catalog_snapshot::boundaries(const table_record& table) const {
  const auto used = lookup_maps_.find(table.lookup_map);
  if (used == lookup_maps_.end() || has_shard_per_suffix(table)) return {};
  std::set<std::string> keys;
  for (const auto& [shard_key, pool] : used->second->pools) {
    if (pool == used->second->default_pool) continue;
    for (const range_span& span : spans_of(table, shard_key)) keys.insert({span.start, span.end});
  }
  keys.erase("");
  keys.erase(end_of_keys);
  return {keys.begin(), keys.end()};
}

std::vector<std::string> catalog_snapshot::maps_that_name(pool_id pool) const {
  std::vector<std::string> found;
  for (const auto& [name, each] : lookup_maps_) {
    const auto names_it = [&](const auto& entry) { return entry.second == pool; };
    if (each->default_pool == pool || std::ranges::any_of(each->pools, names_it))
      found.push_back(name);
  }
  return found;
}

}  // namespace tablecast
