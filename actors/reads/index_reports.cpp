#include "reads/index_reports.hpp"

#include "datetime.hpp"
#include "rows/index_key.hpp"
#include "rows/index_rows.hpp"
#include "stored_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {
namespace {

/// Below this, an index costs too little to warn about.
constexpr std::uint64_t notable_entries = 1000;
constexpr std::size_t few_values = 5;

std::uint64_t stored_bytes_in(cluster_surveys& surveys, const key_interval& keys) {
  return surveys.stored_bytes(column::rows, keys).get();
}

double share_of(std::uint64_t part, std::uint64_t whole) {
  return std::min(
      1.0, static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1)));
}

std::chrono::microseconds lag_of(data_source& store, table_id table, datetime applied) {
  const datetime now = store.clock.current_position();
  datetime oldest = now;
  const auto found = detail::capture<datetime>([&] {
    return store.read_log(table, applied, store.end_of_log(table).begun, log_read::as_written,
                          [&](const log_entry& entry) {
                            oldest = entry.position;
                            return false;
                          });
  });
  // While a node is out of reach, any write since then may be waiting there.
  return floor<std::chrono::microseconds>(now - std::min(now, found ? oldest : applied));
}

/// The stored keys of all the rows that have the same value as the first row in `keys`.
std::optional<key_interval> first_value_in(data_source& store, const key_interval& keys) {
  std::optional<key_interval> found;
  walk_shard(store, keys, direction::ascending, [&](auto key, std::string_view stored) {
    entity_key row;
    if (!decode_row_key(key, row)) return true;
    const entity_key source = index_entry::decode(stored).source;
    std::string suffix;
    append_entity_key(suffix, source.partition_key, source.row_key);
    row.partition_key.resize(row.partition_key.size() - suffix.size());
    const auto [low, high] = keys_under(row.partition_key);
    found = {partition_start_key(shard_in(key), low), partition_start_key(shard_in(key), high)};
    return false;
  });
  return found;
}

/// A value that has more than half of the rows has the middle one.
double share_of_middle_value(data_source& store, cluster_surveys& surveys, table_id index,
                             const key_interval& all) {
  if (!store.map.has_whole(index)) return 0;  // The middle may be on another node.
  const std::uint64_t bytes = stored_bytes_in(surveys, all);
  std::uint64_t before = 0;
  for (const auto& range : store.map.ranges_in(region::of_table(index))) {
    before += range->stored_bytes();
    if (before <= bytes / 2) continue;
    const std::string middle = range_reader(range).middle_partition().value_or(range->span().start);
    const auto rows = first_value_in(store, {partition_start_key({index, 0}, middle), all.high});
    return rows ? share_of(stored_bytes_in(surveys, *rows), bytes) : 0;
  }
  return 0;
}

std::optional<advice> advise_on_values(data_source& store, cluster_surveys& surveys,
                                       const served_table& table, const index_record& index) {
  const key_interval all = range_span{{index.id, 0}, ""}.extent().keys();
  std::uint64_t entries = 0;
  walk_shard(store, all, direction::ascending,
             [&](auto /*key*/, auto /*stored*/) { return ++entries < notable_entries; });
  if (entries < notable_entries) return std::nullopt;

  std::size_t values = 0;
  for (key_interval rest = all; values <= few_values; ++values) {
    const auto rows = first_value_in(store, rest);
    if (!rows) break;
    rest.low = rows->high;
  }
  if (values <= few_values) {
    return advice{advice_kind::few_index_values, table.name,
                  fmt::format("index {} has only {} distinct {}, so it saves a query little",
                              index.name, values, values == 1 ? "value" : "values")};
  }
  const double share = share_of_middle_value(store, surveys, index.id, all);
  if (share <= 0.5) return std::nullopt;
  return advice{advice_kind::skewed_index, table.name,
                fmt::format("about {:.0f}% of index {} has one value; a filter on the index could "
                            "leave that out",
                            100 * share, index.name)};
}

}  // namespace

std::vector<consumer_info> report_consumers(data_source& store, const served_table& table) {
  std::vector<consumer_info> reports;
  if (!table.feed) return reports;
  const datetime horizon = table.feed->horizon;
  for (const consumer_record& each : store.locate_consumers(table.feed->consumers).get()) {
    const datetime after = each.position.after;
    const auto lag = after < horizon ? store.clock.current_position() - after
                                     : ticks(lag_of(store, table.id, after));
    reports.push_back(
        {each.name, each.lag_max, ceil<std::chrono::milliseconds>(lag), after < horizon});
  }
  return reports;
}

std::vector<index_info> report_indexes(data_source& store, cluster_surveys& surveys,
                                       const served_table& table) {
  std::vector<index_info> reports;
  for (const auto& index : table.live_indexes) {
    const index_record& record = index->record();
    if (record.is_dropped) continue;
    const index_progress progress = index->progress();
    index_info info{table.name,
                    record.name,
                    record.is_view,
                    record.definition,
                    index->state(),
                    index->problem().message(),
                    progress.backfilled,
                    1,
                    {},
                    index->backlog_bytes(),
                    0,
                    progress.last_used};
    if (progress.backfill_from) {
      const key_interval all = region::of_table(table.id).keys();
      info.backfilled_share = share_of(stored_bytes_in(surveys, {all.low, *progress.backfill_from}),
                                       stored_bytes_in(surveys, all));
    }
    if (index->log()) {
      info.lag = lag_of(store, table.id, progress.applied);
      info.stored_bytes = stored_bytes_in(surveys, region::of_table(record.id).keys());
    }
    reports.push_back(std::move(info));
  }
  return reports;
}

std::vector<advice> advise_on_indexes(const node_context& context, data_source& store,
                                      cluster_surveys& surveys, const served_table& table) {
  std::vector<advice> found;
  for (const auto& index : table.live_indexes) {
    const index_record& record = index->record();
    if (record.is_dropped || index->state() != index_state::ready) continue;
    const datetime last_used = index->progress().last_used;
    if (!record.definition.unique &&
        store.clock.confirmed_time() - last_used > store.settings.upkeep.unused_after) {
      found.push_back(
          {advice_kind::unused_index, table.name,
           fmt::format("{} has not been read since {}, and slows every write", record.name,
                       to_string(datetime(floor<std::chrono::seconds>(last_used))))});
    }
    if (record.is_view || record.definition.local) continue;
    const auto on_values = detail::capture<std::optional<advice>>(
        [&] { return advise_on_values(store, surveys, table, record); });
    if (context.log.note_outcome("look at the values of an index", on_values) && *on_values)
      found.push_back(**on_values);
  }
  return found;
}

}  // namespace tablecast
