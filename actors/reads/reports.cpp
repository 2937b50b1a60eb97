#include "reads/reports.hpp"

#include "reads/entity_counter.hpp"
#include "reads/index_reports.hpp"
#include "reads/problems.hpp"
#include "reads/replica_reports.hpp"
#include "text.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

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

std::vector<range_info> report_ranges(const node_context& context, cluster_surveys& surveys,
                                      std::string_view table) {
  const auto found = context.map.table_or_index(table);
  const auto shown = [&](const std::string& key) { return found->owner ? to_hex(key) : key; };
  std::vector<range_info> ranges;
  const survey layout = surveys.layout(region::of_table(found->id)).get();
  for (const range_report& range : layout.ranges) {
    const range_span& span = range.span;
    ranges.push_back({span.shard.shard, shown(span.start),
                      span.end == end_of_keys ? std::nullopt : std::optional(shown(span.end)),
                      std::ranges::find(layout.pools, range.pool, &pool_report::id)->name,
                      range.is_pinned, usage_of(range)});
  }
  return ranges;
}

store_status report_status(const node_context& context, data_source& source,
                           cluster_surveys& surveys) {
  // The survey waits out a failover, so an earlier catalog could name the wrong leaders.
  survey layout = surveys.layout().get();
  const catalog_ptr catalog = context.map.catalog();
  std::map<pool_id, pool_info> pools;
  for (const pool_report& each : layout.pools) {
    const pool_record* known = catalog->find_pool(each.id);
    const pool_record record = known != nullptr ? *known : pool_record();
    pools[each.id] = {each.name,
                      each.directory,
                      each.capacity,
                      record.settings.reserved,
                      record.is_drained,
                      0,
                      {},
                      catalog->replicas(record).leader()};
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
  statistics_by_table sampled = surveys.statistics().get();
  for (const auto& [id, figures] : sampled) {
    table_info& table = tables[id];
    table.entities = figures.entities;
    table.is_count_exact = figures.is_exact;
    add(table.usage, {.operations = figures.operations, .written_bytes = figures.written_bytes});
  }

  store_status status;
  status.nodes = std::move(layout.nodes);
  status.copies_wanted = catalog->copies().value_or(1);
  status.copies = report_copies(context);
  for (const auto& table : context.map.tables()) {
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
    std::ranges::move(report_indexes(source, surveys, *table), std::back_inserter(status.indexes));
    std::ranges::move(advise_on_indexes(context, source, surveys, *table),
                      std::back_inserter(status.advice));
  }
  for (auto& [id, each] : pools) status.pools.push_back(std::move(each));
  return status;
}

lookup_map report_lookup_map(const catalog_snapshot& catalog, std::string_view name) {
  const catalog_snapshot::lookup_map& found = catalog.lookup(name);
  lookup_map shown{found.name, "", {}};
  if (found.default_pool) shown.default_pool = catalog.pool(*found.default_pool).settings.name;
  for (const auto& [key, pool] : found.pools) {
    shown.entries.push_back({key, catalog.pool(pool).settings.name});
  }
  return shown;
}

store_metrics report_metrics(const node_context& context) {
  store_metrics found{{}, find_problems(context)};
  found.is_supervisor = context.nodes.is_supervisor();

  // From one snapshot, so that a range which is replaced counts once, and no counter falls.
  const auto routes = context.map.current();
  std::map<table_id, table_metrics> tables;
  for (const auto& [id, table] : routes->tables) {
    if (table->owner) continue;
    usage done = routes->retired_usage_of(id);
    for (const auto& range : routes->ranges.in(region::of_table(id)))
      add(done, range->meter->totals());
    tables[id] = {table->name, 0, 0, done.operations, done.written_bytes};
  }

  const survey own = context.nodes.ask_here<describe_layout>(region::everything()).get();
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
  for (auto& [id, each] : tables) found.tables.push_back(std::move(each));
  for (auto& [id, each] : pools) found.pools.push_back(std::move(each));
  return found;
}

}  // namespace tablecast
