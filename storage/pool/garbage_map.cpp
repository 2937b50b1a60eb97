#include "pool/garbage_map.hpp"

#include "pool/key_layout.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

void serialize(auto& archive, garbage_map::area& area) {
  archive(area.in, area.keys.low, area.keys.high, area.bytes);
}

namespace {

using namespace std::chrono_literals;

constexpr char garbage_tag = 'g';

/// Compacting flushes the write buffers, which is not worth doing for less.
constexpr std::uint64_t garbage_bytes_min = 1 << 20;

/// Compacting an area rewrites what is left in it, so that may be at most this many times more.
constexpr std::uint64_t rewritten_per_freed_max = 10;

constexpr auto deletion_pause = 3s;
constexpr auto deletion_wait_max = 30s;

std::string_view table_prefix_of(std::string_view key) { return key.substr(0, sizeof(table_id)); }

}  // namespace

garbage_map::garbage_map(const database& data) : data_(data) {
  data_.scan(column::system, {{garbage_tag}, {garbage_tag + 1}}, direction::ascending, {},
             [&](std::string_view key, std::string_view stored) {
               decode_into(stored, areas_[std::string(key)]);
               return true;
             });
}

// A table has one area for its deleted rows and one for its change log. An erased interval of rows
// has its own, since the rows between two of those may be many.
effects garbage_map::note(std::span<const effects* const> batch) {
  const std::lock_guard lock(mutex_);
  for (const effects* each : batch) {
    for (const auto& [in, keys] : each->erasures) {
      if (in == column::system || keys.low >= keys.high) continue;
      if (const std::uint64_t bytes = data_.stored_bytes(in, keys); bytes > 0) {
        add(in, in == column::log ? table_prefix_of(keys.low) : keys.low, keys.low, keys.high,
            bytes);
      }
    }
    std::uint64_t value_bytes = each->deleted_bytes;
    for (const auto& [in, key, value] : each->changes) {
      if (in == column::system || value) continue;
      add(in, table_prefix_of(key), key, key, (2 * key.size()) + std::exchange(value_bytes, 0));
    }
  }

  effects records;
  for (const std::string& key : std::exchange(unstored_, {})) {
    const auto found = areas_.find(key);
    records.changes.push_back({column::system, key, std::nullopt});
    if (found != areas_.end()) records.changes.back().value = encode(found->second);
  }
  return records;
}

void garbage_map::add(column in, std::string_view name, std::string_view low, std::string_view high,
                      std::uint64_t bytes) {
  std::string key = {garbage_tag, static_cast<char>(in)};
  key += name;
  const auto [place, is_new] = areas_.try_emplace(key);
  area& grown = place->second;
  grown.in = in;
  if (is_new || low < grown.keys.low) grown.keys.low = low;
  if (high > grown.keys.high) grown.keys.high = high;
  grown.bytes += bytes;
  if (!unstored_.insert(std::move(key)).second && !is_new) return;
  const time_point now = steady_now();
  if (now >= std::exchange(grown.last_deleted, now) + deletion_pause) grown.first_deleted = now;
  // The database would never catch up with the latest of a steady stream of deletions.
  if (now < grown.first_deleted + deletion_wait_max) grown.version = data_.version() + 1;
}

bool garbage_map::collect(bool is_urgent, const std::function<bool(const area&)>& compact) {
  std::unique_lock lock(mutex_);
  std::map<std::string, area> due = areas_;
  lock.unlock();

  const time_point now = steady_now();
  std::uint64_t bytes = 0;
  std::erase_if(due, [&](const auto& entry) {
    const area& each = entry.second;
    const bool has_waited = is_urgent || now >= each.last_deleted + deletion_pause ||
                            now >= each.first_deleted + deletion_wait_max;
    // A compaction would keep what a snapshot can still see.
    const bool is_due =
        has_waited && data_.version() >= each.version && !data_.has_snapshot_before(each.version) &&
        data_.stored_bytes(each.in, each.keys) <= rewritten_per_freed_max * each.bytes;
    if (is_due) bytes += each.bytes;
    return !is_due;
  });
  if (bytes < garbage_bytes_min) return false;

  bool has_collected = false;
  for (const auto& [key, compacted] : due) {
    if (!compact(compacted)) continue;
    has_collected = true;
    const std::lock_guard removing(mutex_);
    area& left = areas_.at(key);
    left.bytes -= compacted.bytes;
    left.first_deleted = now;
    if (left.bytes == 0) areas_.erase(key);
    unstored_.insert(key);
  }
  return has_collected;
}

}  // namespace tablecast
