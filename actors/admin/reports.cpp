#include "admin/reports.hpp"

#include "balancer/surveyor.hpp"
#include "index/index_reports.hpp"
#include "text.hpp"

namespace tablecast {
namespace {

usage usage_of(const range_report& range) {
  usage used = range.totals;
  used.stored_bytes = range.stored_bytes;
  used.queued_bytes = range.queued_bytes;
  return used;
}

void add(usage& total, const usage& part) {
  total.stored_bytes += part.stored_bytes;
  total.operations += part.operations;
  total.written_bytes += part.written_bytes;
  total.operations_per_second += part.operations_per_second;
  total.queued_bytes += part.queued_bytes;
}

}  // namespace

std::vector<range_info> report_ranges(const node& store, std::string_view table) {
  const auto found = store.map.table_or_index(table);
  const auto shown = [&](const std::string& key) { return found->owner ? to_hex(key) : key; };
  std::vector<range_info> ranges;
  const survey layout = survey_layout(store, region::of_table(found->id));
  for (const range_report& range : layout.ranges) {
    const range_span& span = range.span;
    ranges.push_back({span.shard.shard, shown(span.start),
                      span.end == end_of_keys ? std::nullopt : std::optional(shown(span.end)),
                      std::ranges::find(layout.pools, range.pool, &pool_report::id)->name,
                      range.is_pinned, usage_of(range)});
  }
  return ranges;
}

store_status report_status(const node& store) {
  survey layout = survey_layout(store);
  std::map<pool_id, pool_info> pools;
  for (const pool_report& each : layout.pools) {
    const pool_record record = store.pools.record(each.id);
    pools[each.id] = {each.name,
                      each.directory,
                      each.capacity,
                      record.settings.reserved,
                      record.is_drained,
                      0,
                      {},
                      record.settings.node};
  }
  std::map<table_id, table_info> tables;
  for (const range_report& range : layout.ranges) {
    table_info& table = tables[range.span.shard.table];
    pool_info& home = pools.at(range.pool);
    ++table.ranges;
    ++home.ranges;
    add(table.usage, usage_of(range));
    add(home.usage, usage_of(range));
  }
  figures_by_table sampled = sample_tables(store);
  for (const auto& [id, figures] : sampled) {
    table_info& table = tables[id];
    table.entities = figures.entities;
    table.is_count_exact = figures.is_exact;
    add(table.usage, {.operations = figures.operations, .written_bytes = figures.written_bytes});
  }

  store_status status;
  status.nodes = std::move(layout.nodes);
  for (const auto& table : store.map.tables()) {
    table_info& info = tables[table->id];
    info.name = table->name;
    info.layout = {table->strategy, table->shard_key, table->shards, table->lookup_map};
    info.layout.reference = table->is_reference;
    if (table->owner) continue;
    info.expiry = table->expiry.rule;
    if (table->expiry.is_set()) info.is_count_exact = false;
    if (table->feed) info.feed_retention = table->feed->retention;
    status.tables.push_back(std::move(info));
    if (auto advised = advise_on_expiry(*table, sampled[table->id]))
      status.advice.push_back(std::move(*advised));
    std::ranges::move(report_indexes(store, *table), std::back_inserter(status.indexes));
    std::ranges::move(advise_on_indexes(store, *table), std::back_inserter(status.advice));
  }
  for (auto& [id, each] : pools) status.pools.push_back(std::move(each));
  return status;
}

lookup_map report_lookup_map(const node& store, std::string_view name) {
  const lookup_maps::contents found = store.lookups.at(name);
  lookup_map shown{found.name, "", {}};
  if (found.default_pool)
    shown.default_pool = store.pools.record(*found.default_pool).settings.name;
  for (const auto& [key, pool] : found.pools) {
    shown.entries.push_back({key, store.pools.record(pool).settings.name});
  }
  return shown;
}

}  // namespace tablecast
