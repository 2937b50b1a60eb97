#include "supervisor/table_edits.hpp"

#include <tablecast/limits.hpp>

#include "rows/index_key.hpp"
#include "rows/index_rows.hpp"
#include "rows/sharding.hpp"
#include "served_table.hpp"
#include "stored_rows.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace tablecast {
namespace {

/// The pools on which a table's new ranges start, unless its map says otherwise.
std::vector<pool_id> starting_pools(const catalog_snapshot& catalog, std::string_view wanted,
                                    const liveness& is_up) {
  std::vector<pool_id> pools;
  std::vector<pool_id> reachable;
  for (const pool_record& each :
       wanted.empty() ? catalog.pools() : std::vector{catalog.pool(wanted)}) {
    if (!each.is_open()) continue;
    pools.push_back(each.id);
    if (is_up(catalog.replicas(each).leader())) reachable.push_back(each.id);
  }
  if (!pools.empty()) return reachable.empty() ? pools : reachable;
  if (wanted.empty()) throw exception(errc::unavailable, "the cluster has no open pool yet");
  throw exception(errc::invalid_argument, "pool " + excerpt(wanted) + " is drained or reserved");
}

pool_id first_home(const catalog_snapshot& catalog, const table_record& table,
                   const range_span& span, const std::vector<pool_id>& candidates,
                   std::size_t turn) {
  return catalog.pin_of(table, span).value_or(candidates[(table.id + turn) % candidates.size()]);
}

bool copies_across_pools(const index_record& index) {
  const index_options& definition = index.definition;
  return !definition.local && !definition.per_tenant && !definition.may_leave_reserved_pools;
}

std::string reservation_problem(const table_record& table, const index_record& index) {
  return fmt::format(
      "{} of table {} would copy entities out of a reserved pool; declare it "
      "per_tenant, or with may_leave_reserved_pools",
      index.name, table.name);
}

bool uses_reserved_pool(const catalog_snapshot& catalog, const table_record& table) {
  return table.strategy == sharding::lookup &&
         std::ranges::any_of(catalog.pools(), [&](const pool_record& pool) {
           return pool.settings.reserved &&
                  std::ranges::count(catalog.maps_that_name(pool.id), table.lookup_map) > 0;
         });
}

std::string rows_table_name(const table_record& table, const index_record& index) {
  return table.name + "." + index.name + (index.is_replacement ? ".new" : "");
}

table_record rows_table_for(const table_record& table, const index_record& index) {
  table_record rows{index.id, rows_table_name(table, index)};
  rows.owner = table.id;
  if (index.definition.per_tenant && table.strategy == sharding::lookup) {
    rows.strategy = sharding::lookup;
    rows.shard_key = shard_key_rule::before_first(std::string(tenant_delimiter));
    rows.lookup_map = table.lookup_map;
  }
  return rows;
}

void start_following(catalog_edit& edit, table_record& table, const index_record& index,
                     const starting_point& start) {
  index_progress progress{index.id, start.position, first_key_of(table.id)};
  progress.last_used = start.time;
  edit.put(progress);
  table.indexes.push_back(index);
}

void check_room(const catalog_snapshot::lookup_map& known, const std::vector<lookup_entry>& edits) {
  std::map<std::string_view, bool> is_mapped;
  for (const lookup_entry& each : edits) {
    if (each.shard_key) is_mapped[*each.shard_key] = each.pool.has_value();
  }
  std::size_t entries = known.pools.size();
  for (const auto& [key, will_be] : is_mapped) {
    if (will_be) ++entries;
    if (known.pools.contains(key)) --entries;
  }
  if (entries <= limits::lookup_entries_max) return;
  throw exception(errc::limit_reached,
                  fmt::format("lookup map {} would have {} entries; the limit is {}", known.name,
                              entries, limits::lookup_entries_max));
}

}  // namespace

void add_table(catalog_edit& edit, table_record table, const table_options& layout,
               const liveness& is_up) {
  const std::vector<pool_id> candidates = starting_pools(edit.base(), layout.pool, is_up);
  if (table.strategy == sharding::lookup)
    table.lookup_map = edit_lookup_map(edit, table.lookup_map, {});
  const catalog_snapshot catalog = edit.preview();

  std::set<std::string> cuts(layout.split_points.begin(), layout.split_points.end());
  for (std::string& key : catalog.boundaries(table)) cuts.insert(std::move(key));
  cuts.erase("");
  cuts.insert(end_of_keys);

  std::vector<placed_range> ranges;
  for (std::uint32_t shard = 0; shard < table.shards; ++shard) {
    std::string start;
    for (const std::string& end : cuts) {
      const range_span span{
          {table.id, static_cast<shard_id>(shard)}, std::exchange(start, end), end};
      ranges.push_back({{span, table.strategy == sharding::range},
                        first_home(catalog, table, span, candidates, ranges.size())});
    }
  }
  edit.put_initial_ranges(ranges);
  table.ready = true;
  edit.put(table);
}

void add_pending_shard(catalog_edit& edit, table_record table, std::string_view partition_key,
                       const liveness& is_up) {
  const std::string_view suffix = table.shard_key.shard_key_of(partition_key);
  if (table.shards >= limits::shards_max) {
    throw exception(errc::limit_reached,
                    fmt::format("table {} is sharded by suffix, and {} would be one more than the "
                                "{} different suffixes that it can have",
                                table.name, excerpt(suffix), limits::shards_max));
  }
  const auto shard = static_cast<shard_id>(table.shards++);
  ++table.pending_shards;
  table.suffix_shards.emplace(suffix, shard);

  const range_span span{{table.id, shard}, ""};
  edit.put_initial_ranges(
      {{{span},
        first_home(edit.base(), table, span, starting_pools(edit.base(), "", is_up), shard)}});
  edit.put(table);
}

table_id add_index(catalog_edit& edit, table_record& table, index_record index,
                   const starting_point& start, const liveness& is_up) {
  index.id = edit.new_id();
  index.is_outdated = false;
  if (!index.definition.local) add_table(edit, rows_table_for(table, index), {}, is_up);
  start_following(edit, table, index, start);
  return index.id;
}

index_record remove_index(catalog_edit& edit, table_record& table, table_id id,
                          const starting_point& start) {
  const auto found = std::ranges::find(table.indexes, id, &index_record::id);
  if (found == table.indexes.end() || found->is_dropped)
    throw exception(errc::index_not_found, "the index has just been dropped or rebuilt");
  index_record removed = std::move(*found);
  table.indexes.erase(found);
  if (removed.definition.local) {
    index_record remains = removed;
    remains.is_dropped = true;
    remains.is_outdated = false;
    start_following(edit, table, remains, start);
  }
  return removed;
}

bool promote_replacement(catalog_edit& edit, table_record& table, table_id id,
                         const starting_point& start) {
  const auto find = [&] { return std::ranges::find(table.indexes, id, &index_record::id); };
  if (find() == table.indexes.end() || find()->is_dropped)
    throw exception(errc::index_not_found, "the index has just been dropped or rebuilt");
  if (!find()->is_replacement) return false;
  remove_index(edit, table, index_of(table, find()->name).id, start);
  index_record& promoted = *find();
  promoted.is_replacement = false;
  if (const auto stored = edit.base().find_table(id)) {
    table_record rows = *stored;
    rows.name = rows_table_name(table, promoted);
    edit.put(rows);
  }
  return true;
}

void check_new_index(const catalog_snapshot& catalog, const table_record& table,
                     const index_record& index) {
  const auto counts = [](const index_record& each) {
    return !each.is_dropped && !each.is_replacement;
  };
  if (counts(index) &&
      std::cmp_greater_equal(std::ranges::count_if(table.indexes, counts), limits::indexes_max))
    throw exception(errc::limit_reached,
                    fmt::format("a table has at most {} indexes and views", limits::indexes_max));
  if (copies_across_pools(index) && uses_reserved_pool(catalog, table))
    throw exception(errc::invalid_argument, reservation_problem(table, index));
}

void check_indexes_respect_reservation(const catalog_snapshot& catalog, std::string_view map) {
  for (const auto& [id, table] : catalog.table_records()) {
    if (!table->ready || !is_same_name(table->lookup_map, map)) continue;
    const auto found = std::ranges::find_if(table->indexes, copies_across_pools);
    if (found != table->indexes.end())
      throw exception(errc::in_use, reservation_problem(*table, *found));
  }
}

std::string edit_lookup_map(catalog_edit& edit, std::string_view name,
                            std::vector<lookup_entry> entries) {
  result<void>(check_name("lookup map", name)).value();
  const catalog_snapshot::lookup_map absent{std::string(name)};
  const bool exists = edit.base().lookup_maps().contains(absent.name);
  const catalog_snapshot::lookup_map& known = exists ? edit.base().lookup(name) : absent;
  if (!exists) entries.insert(entries.begin(), lookup_entry{});

  check_room(known, entries);
  for (lookup_entry& each : entries) {
    if (each.shard_key) check_key("shard key", *each.shard_key).value();
    each.map = known.name;
    edit.put(each);
  }
  return known.name;
}

}  // namespace tablecast
