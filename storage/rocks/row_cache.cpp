#include "rocks/row_cache.hpp"

#include "prefetch.hpp"
#include "rocks/rocksdb_compat.hpp"

#include <rocksdb/write_buffer_manager.h>

#include <utility>

namespace tablecast {
namespace {

/// An entry's place in the table and in the clock, and the header of its allocation.
constexpr std::size_t entry_overhead_bytes = 112;

constexpr std::size_t rebalance_bytes = 64 << 10;

}  // namespace

row_cache::row_cache(std::shared_ptr<rocksdb::Cache> blocks,
                     std::shared_ptr<rocksdb::WriteBufferManager> write_buffers)
    : blocks_(std::move(blocks)),
      write_buffers_(std::move(write_buffers)),
      budget_(blocks_->GetCapacity()) {
  rebalance();
}

shared_bytes row_cache::find(const row_key& key) {
  shard& home = shard_of(key.hash);
  const std::lock_guard lock(home.mutex);
  const auto found = home.entries.find(key.hash);
  if (found == home.entries.end()) return {};
  entry& held = found->second;
  if (!held.key_and_row || held.epoch != key.epoch) return {};
  const char* const start = held.key_and_row.get();
  prefetch(start, held.key_bytes + std::size_t{held.row_bytes});
  if (key.bytes != std::string_view(start, held.key_bytes)) return {};
  if (!held.was_read) held.was_read = true;  // A write would take the line from the other cores.
  return {held.key_and_row, {start + held.key_bytes, held.row_bytes}};
}

shared_bytes row_cache::offer(const row_key& key, std::string_view row,
                              const std::function<bool()>& is_current) {
  shared_bytes copy = shared_bytes::copy_of(row, key.bytes);
  shard& home = shard_of(key.hash);
  std::unique_lock lock(home.mutex);
  if (is_worth_keeping(home, key.hash, row.size()) && is_current()) {
    const auto [place, is_new] = home.entries.try_emplace(key.hash);
    if (is_new) {
      home.clock.push_back(key.hash);
      home.bytes += entry_overhead_bytes;
    }
    store(home, place->second, key, copy);
    evict(home);
  }

  home.bytes_since_rebalance += entry_overhead_bytes + row.size();
  if (home.bytes_since_rebalance < rebalance_bytes) return copy;
  home.bytes_since_rebalance = 0;
  lock.unlock();
  rebalance();
  return copy;
}

bool row_cache::is_worth_keeping(shard& home, std::uint64_t hash, std::size_t bytes) const {
  if (home.bytes + (2 * (entry_overhead_bytes + bytes)) <= shard_bytes_max_) return true;
  if (bytes > shard_bytes_max_ / 2) return false;
  // It remembers about as many misses as the cache could hold rows of 2 KiB.
  home.missed.resize(1 + (budget_ / shard_count / 2048));
  const auto fingerprint = static_cast<std::uint16_t>(hash >> 48);
  return std::exchange(home.missed[(hash / shard_count) % home.missed.size()], fingerprint) ==
         fingerprint;
}

void row_cache::store(shard& home, entry& place, const row_key& key, const shared_bytes& row) {
  home.bytes -= place.key_bytes + place.row_bytes;
  place.key_and_row = row.owner;
  place.epoch = key.epoch;
  place.key_bytes = static_cast<std::uint32_t>(key.bytes.size());
  place.row_bytes = row.bytes.size() & 0x7fffffffU;
  home.bytes += place.key_bytes + place.row_bytes;
}

void row_cache::evict(shard& home) const {
  for (const std::size_t bytes_max = shard_bytes_max_; home.bytes > bytes_max;
       home.clock.pop_front()) {
    const auto next = home.entries.find(home.clock.front());
    if (next->second.was_read && next->second.key_and_row) {
      next->second.was_read = false;
      home.clock.push_back(next->first);
    } else {
      home.bytes -= entry_overhead_bytes + next->second.key_bytes + next->second.row_bytes;
      home.entries.erase(next);
    }
  }
}

bool row_cache::invalidate(std::uint64_t hash) {
  shard& home = shard_of(hash);
  const std::lock_guard lock(home.mutex);
  const auto found = home.entries.find(hash);
  if (found == home.entries.end() || !found->second.key_and_row) return false;
  store(home, found->second, {}, {});
  return true;
}

void row_cache::refill(const row_key& key, std::string_view row) {
  const shared_bytes copy = shared_bytes::copy_of(row, key.bytes);
  shard& home = shard_of(key.hash);
  const std::lock_guard lock(home.mutex);
  const auto found = home.entries.find(key.hash);
  if (found == home.entries.end()) return;
  store(home, found->second, key, copy);
  evict(home);
}

// A quarter always stays with the blocks, which scans need.
void row_cache::rebalance() {
  const std::size_t taken = (budget_ / 4) + write_buffers_->memory_usage() + index_bytes_;
  shard_bytes_max_ = (budget_ - std::min(budget_, taken)) / shard_count;
  std::size_t rows = 0;
  for (shard& each : shards_) {
    const std::lock_guard lock(each.mutex);
    evict(each);
    rows += each.bytes;
  }
  blocks_->SetCapacity(budget_ - rows);
}

}  // namespace tablecast
