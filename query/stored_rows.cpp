#include "stored_rows.hpp"

#include <tablecast/pending.hpp>

#include <algorithm>
#include <numeric>

namespace tablecast {
namespace {

range_scan first_range_of(const range_opener& open, const key_interval& keys, direction order) {
  const shard_ref shard = shard_in(keys.low);
  if (order == direction::ascending) return open({shard, partition_in(keys.low)});
  const std::string partition = partition_in(keys.high);
  const bool is_below = keys.high == partition_start_key(shard, partition);
  return open({shard, partition, is_below});
}

range_opener latest_ranges(data_source& store) {
  return [&store](const range_place& place) { return range_scan::at(store, place); };
}

}  // namespace

std::optional<std::string> read_stored(const range_opener& open, const std::string& key) {
  return std::move(open({shard_in(key), partition_in(key)}).rows->get_stored({key}).front());
}

std::vector<std::optional<std::string>> read_stored(data_source& store,
                                                    const std::vector<std::string>& keys) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) -> const std::string& { return keys[i]; });

  std::vector<std::optional<std::string>> found(keys.size());
  for (auto next = order.begin(); next != order.end();) {
    const range_scan range =
        range_scan::at(store, {shard_in(keys[*next]), partition_in(keys[*next])});
    const std::string end = range.span.extent().high.key();
    std::vector<std::string> wanted;
    for (auto each = next; each != order.end() && keys[*each] < end; ++each)
      wanted.push_back(keys[*each]);
    for (auto& each : range.rows->get_stored(wanted)) found[*next++] = std::move(each);
  }
  return found;
}

std::optional<std::string> read_between_transactions(data_source& store, const std::string& key,
                                                     const wait_check& check_wanted) {
  const auto open = [&](range_place place) {
    place.waits_for = snapshot_wait::partition;
    return range_scan::at(store, place, expired_rows::show, check_wanted);
  };
  return read_stored(open, key);
}

bool walk_shard(data_source& store, key_interval keys, direction order,
                const database::visitor& visit) {
  return walk_shard(latest_ranges(store), std::move(keys), order, visit);
}

bool walk_shard(const range_opener& open, key_interval keys, direction order,
                const database::visitor& visit) {
  bool goes_on = true;
  while (goes_on && keys.low < keys.high) {
    const range_scan opened = first_range_of(open, keys, order);
    const key_interval held = opened.span.extent().keys();
    opened.rows->scan_stored({std::max(keys.low, held.low), std::min(keys.high, held.high)}, order,
                             [&](auto key, auto stored) { return goes_on = visit(key, stored); });
    order == direction::ascending ? keys.low = held.high : keys.high = held.low;
  }
  return goes_on;
}

std::optional<std::string> walk_table_step(data_source& store, const std::string& from,
                                           const database::visitor& visit) {
  constexpr std::size_t step_bytes = 1 << 20;
  constexpr std::size_t row_overhead_bytes = 256;
  const shard_ref shard = shard_in(from);
  if (shard.shard >= store.map.table(shard.table)->shards) return std::nullopt;

  std::string next = partition_start_key({shard.table, static_cast<shard_id>(shard.shard + 1)}, "");
  std::size_t bytes = 0;
  walk_shard(store, {from, partition_start_key(shard, end_of_keys)}, direction::ascending,
             [&](std::string_view key, std::string_view stored) {
               bytes += row_overhead_bytes + stored.size();
               if (visit(key, stored) && bytes < step_bytes) return true;
               next = successor(key);
               return false;
             });
  return next;
}

}  // namespace tablecast
