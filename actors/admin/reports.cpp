#include "admin/reports.hpp"

#include "index/index_reports.hpp"
#include "text.hpp"

namespace tablecast {
namespace {

usage usage_of(const served_range& range) {
  usage used = range.meter->totals();
  used.stored_bytes = range.stored_bytes();
  used.queued_bytes = range.account->bytes();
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
  for (const auto& range : store.map.ranges_in(region::of_table(found->id))) {
    const range_span& span = range->span();
    ranges.push_back({span.shard.shard, shown(span.start),
                      span.end == end_of_keys ? std::nullopt : std::optional(shown(span.end)),
                      range->home->name(), store.lookups.pool_for(*found, span).has_value(),
                      usage_of(*range)});
  }
  return ranges;
}

store_status report_status(const node& store) {
  std::map<pool_id, pool_info> pools;
  for (const pool_ptr& each : store.pools.all()) {
    const pool_record record = store.pools.record(each->id());
    pools[record.id] = {each->name(),
                        each->data().directory(),
                        store.pools.capacity(record),
                        record.settings.reserved,
                        record.is_drained,
                        0,
                        {}};
  }
  store_status status;
  for (const auto& table : store.map.tables()) {
    table_info info;
    info.name = table->name;
    info.layout = {table->strategy, table->shard_key, table->shards, table->lookup_map};
    for (const auto& range : store.map.ranges_in(region::of_table(table->id))) {
      const usage used = usage_of(*range);
      ++info.ranges;
      add(info.usage, used);
      const auto home = pools.find(range->home->id());
      if (home == pools.end()) continue;
      ++home->second.ranges;
      add(home->second.usage, used);
    }
    if (table->owner) continue;
    info.expiry = table->expiry;
    if (table->feed) info.feed_retention = table->feed->retention;
    status.tables.push_back(std::move(info));
    std::ranges::move(report_indexes(store, *table), std::back_inserter(status.indexes));
    std::ranges::move(advise_on_indexes(store, *table), std::back_inserter(status.advice));
  }
  for (auto& [id, each] : pools) status.pools.push_back(std::move(each));
  return status;
}

lookup_map report_lookup_map(const node& store, std::string_view name) {
  const lookup_maps::contents found = store.lookups.at(name);
  lookup_map shown{found.name, "", {}};
  if (found.default_pool) shown.default_pool = store.pools.at(*found.default_pool)->name();
  for (const auto& [key, pool] : found.pools) {
    shown.entries.push_back({key, store.pools.at(pool)->name()});
  }
  return shown;
}

}  // namespace tablecast
