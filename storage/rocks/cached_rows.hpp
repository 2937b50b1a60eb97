#pragma once

#include "rocks/effects.hpp"
#include "rocks/row_cache.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

namespace tablecast {

/// One database's part of the row cache, which never shows a row that has been changed. A write
/// costs it the rows that it changes, or all if it erases an interval. Thread-safe, but for one
/// write at a time.
class cached_rows {
 public:
  /// One read of the latest state.
  class lookup {
   public:
    lookup(cached_rows& rows, std::string_view key);

    shared_bytes find() const { return rows_.cache_.find(key_); }

    /// For the row that the database has given since this lookup began. Returns a copy.
    shared_bytes offer(std::string_view row) const;

   private:
    cached_rows& rows_;
    const std::uint64_t writes_ended_;
    const row_cache::row_key key_;
  };

  /// Keeps the rows that a batch changes out of the cache for as long as it lives.
  class write {
   public:
    write(cached_rows& rows, std::span<const effects* const> batch);
    ~write() { ++rows_.writes_ended_; }

    write(const write&) = delete;
    write& operator=(const write&) = delete;

    /// Call it once the database has the batch. The rows that were cached then are so again.
    void refill() const;

   private:
    cached_rows& rows_;
    std::span<const effects* const> batch_;
    std::vector<std::uint64_t> invalidated_;  ///< Their hashes, sorted.
  };

  explicit cached_rows(row_cache& cache) : cache_(cache), seed_(cache.new_epoch()), epoch_(seed_) {}

 private:
  row_cache::row_key key_of(std::string_view key) const;
  std::atomic<std::uint64_t>& last_write_to(std::uint64_t hash) {
    return last_writes_[(hash >> 32) % last_writes_.size()];
  }

  row_cache& cache_;
  const std::uint64_t seed_;

  /// Erasing an interval of rows starts a new one.
  std::atomic<std::uint64_t> epoch_;

  // Writes are numbered. A row that was read may be cached unless a write that had not ended by
  // then has touched its stripe of the keys.
  std::atomic<std::uint64_t> writes_ended_ = 0;
  std::atomic<std::uint64_t> last_erasure_ = 0;
  std::array<std::atomic<std::uint64_t>, 1024> last_writes_{};
};

}  // namespace tablecast
