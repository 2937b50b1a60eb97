#include "range_map.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <utility>

namespace tablecast {
namespace {

template <class Map>
typename Map::mapped_type value_or_null(const Map& entries, const auto& key) {
  const auto found = entries.find(key);
  return found == entries.end() ? nullptr : found->second;
}

}  // namespace

void routing_table::put(const table_ptr& table) {
  // The table of an index that replaces another is renamed at the end.
  if (const table_ptr before = value_or_null(tables, table->id);
      before && before->name != table->name)
    tables_by_name.erase(before->name);
  tables_by_name.erase(table->name);
  tables_by_name.emplace(table->name, table);
  tables[table->id] = table;
}

void routing_table::erase(const served_table& table) {
  // A rebuilt index takes over the name before its predecessor goes.
  const auto named = tables_by_name.find(table.name);
  if (named != tables_by_name.end() && named->second->id == table.id) tables_by_name.erase(named);
  tables.erase(table.id);
  retired_usage.erase(table.id);
}

void range_map::update(const std::function<void(routing_table&)>& change) {
  const auto before = current();
  routing_table next = *before;
  change(next);
  if (next.ranges_version != before->ranges_version ||
      next.catalog->version().definitions != before->catalog->version().definitions) {
    is_active_ = true;
  }
  current_.set(std::move(next));
}

catalog_ptr range_map::catalog() const {
  return current_.read([](const routing_table& routes) { return routes.catalog; });
}

range_map::table_ptr range_map::find_table(table_id id) const {
  return current_.read(
      [&](const routing_table& routes) { return value_or_null(routes.tables, id); });
}

range_map::table_ptr range_map::table(table_id id) const {
  if (auto found = find_table(id)) return found;
  throw exception(dropped_error());
}

range_map::table_ptr range_map::table(std::string_view name) const {
  table_ptr found = current_.read([&](const routing_table& routes) {
    const auto outdated = routes.outdated_at.find(name);
    if (outdated == routes.outdated_at.end() || steady_now() < outdated->second)
      return value_or_null(routes.tables_by_name, name);
    throw exception(errc::unavailable,
                    fmt::format("a change to table {} has yet to take effect here; if it ended as "
                                "outcome_unknown outside a cluster, reopen the store",
                                outdated->first));
  });
  if (found && !found->owner) return found;
  throw exception(no_such_table(name));
}

range_map::table_ptr range_map::table_or_index(std::string_view name) const {
  if (name.find('.') == std::string_view::npos) return table(name);
  if (auto found = value_or_null(current()->tables_by_name, name)) return found;
  throw exception(errc::index_not_found, "there is no index table " + excerpt(name));
}

std::vector<range_map::table_ptr> range_map::tables() const {
  std::vector<table_ptr> all;
  // Not by name, since a rebuilt index shares its name with its predecessor for a moment.
  for (const auto routes = current(); const auto& [id, each] : routes->tables) all.push_back(each);
  std::ranges::sort(all, less_ignoring_case(), &served_table::name);
  return all;
}

range_map::range_ptr range_map::find_range(const range_place& place) const {
  // Reading first keeps every caller from writing to the same cache line.
  if (!is_active_.load(std::memory_order_relaxed)) is_active_ = true;
  return current_.read([&](const routing_table& routes) {
    range_ptr found = routes.ranges.find(place);
    if (!found && !routes.tables.contains(place.shard.table)) throw exception(dropped_error());
    return found;
  });
}

range_map::range_ptr range_map::range_at(shard_ref shard, std::string_view partition_key) const {
  if (auto found = find_range({shard, partition_key})) return found;
  throw exception(moved_error());
}

bool routing_table::has_whole(table_id id) const {
  const auto found = tables.find(id);
  if (found == tables.end()) throw exception(dropped_error());
  const std::vector<region>& held = ranges.coverage(id);
  return held.empty() ? found->second->shards == 0
                      : held[0] == region::of_shards(id, 0, found->second->shards);
}

bool range_map::has_whole(table_id id) const {
  return current_.read([&](const routing_table& routes) { return routes.has_whole(id); });
}

std::vector<pool_ptr> routing_table::all_pools() const {
  std::vector<pool_ptr> all;
  for (const auto& [id, each] : pools) all.push_back(each);
  return all;
}

std::vector<pool_ptr> range_map::pools() const { return current()->all_pools(); }

std::vector<replica_ptr> range_map::replicas() const {
  std::vector<replica_ptr> all;
  for (const auto routes = current(); const auto& [id, each] : routes->replicas)
    all.push_back(each);
  return all;
}

pool_ptr range_map::find_pool(pool_id id) const { return value_or_null(current()->pools, id); }

pool_ptr range_map::pool(pool_id id) const {
  if (auto found = find_pool(id)) return found;
  throw exception(errc::moved, "this node does not lead pool " + catalog()->pool(id).settings.name);
}

}  // namespace tablecast
