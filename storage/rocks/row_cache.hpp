#pragma once

#include "shared_bytes.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
namespace rocksdb {
class Cache;
class WriteBufferManager;
}  // namespace rocksdb
// NOLINTEND(readability-identifier-naming)

namespace tablecast {

/// The recently read rows of all a store's databases. It takes its memory from RocksDB's block
/// cache. `cached_rows` keeps it in step with the writes. Thread-safe.
///
/// Once it is full, a row gets in only if it has been missed before, so rows that are
/// read once displace nothing. Eviction is by the CLOCK algorithm.
class row_cache {
 public:
  struct row_key {
    std::string_view bytes;
    std::uint64_t hash = 0;

    /// A row is found only under the epoch with which it was stored.
    std::uint64_t epoch = 0;
  };

  /// `blocks` has the whole budget as its capacity, and `write_buffers` is charged to it.
  row_cache(std::shared_ptr<rocksdb::Cache> blocks,
            std::shared_ptr<rocksdb::WriteBufferManager> write_buffers);

  std::uint64_t new_epoch() { return ++last_epoch_; }

  shared_bytes find(const row_key& key);

  /// For a row that `find` has missed. Returns a copy, which it may keep if `is_current` holds.
  /// That is asked under the lock that `invalidate` takes.
  shared_bytes offer(const row_key& key, std::string_view row,
                     const std::function<bool()>& is_current);

  /// Forgets the row, and returns whether it had one. If so, `refill` can put the next in its
  /// place.
  bool invalidate(std::uint64_t hash);
  void refill(const row_key& key, std::string_view row);

  /// Adds to the memory that is left to the block cache for the indexes and filters of table files.
  void reserve_for_indexes(std::int64_t bytes) { index_bytes_ += bytes; }

  /// Divides the memory again. Call it now and then as the write buffers grow.
  void rebalance();

 private:
  struct entry {
    std::shared_ptr<const char[]> key_and_row;  ///< Null after `invalidate`.
    std::uint64_t epoch = 0;
    std::uint32_t key_bytes = 0;
    std::uint32_t row_bytes : 31 = 0;
    bool was_read : 1 = false;
  };

  struct alignas(64) shard {
    std::mutex mutex;
    boost::unordered_flat_map<std::uint64_t, entry> entries;
    std::deque<std::uint64_t> clock;  ///< The hash of each entry, with the next to evict in front.
    std::vector<std::uint16_t> missed;  ///< Fingerprints of recent misses, in no order.
    std::size_t bytes = 0;
    std::size_t bytes_since_rebalance = 0;
  };

  static constexpr std::size_t shard_count = 16;

  shard& shard_of(std::uint64_t hash) { return shards_[hash % shard_count]; }
  bool is_worth_keeping(shard& home, std::uint64_t hash, std::size_t bytes) const;
  static void store(shard& home, entry& place, const row_key& key, const shared_bytes& row);
  void evict(shard& home) const;

  const std::shared_ptr<rocksdb::Cache> blocks_;
  const std::shared_ptr<rocksdb::WriteBufferManager> write_buffers_;
  const std::size_t budget_;

  std::atomic<std::uint64_t> last_epoch_ = 0;
  std::atomic<std::int64_t> index_bytes_ = 0;
  std::atomic<std::size_t> shard_bytes_max_ = 0;
  std::array<shard, shard_count> shards_;
};

}  // namespace tablecast
