#pragma once

#include "rocks/effects.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace rocksdb {
class Cache;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {

/// One database's recently read rows. They share RocksDB's block cache, and so its budget.
/// Thread-safe.
///
/// Writers never touch the cache. They raise a counter that the key hashes to, before the write
/// and after it, and a copy counts only while that counter is as it was when the row was read.
class row_cache {
 public:
  using row_user = std::function<void(std::string_view)>;

  /// Keeps the rows that a batch changes out of the cache for as long as it lives.
  class write_guard {
   public:
    write_guard(row_cache& cache, std::span<const effects* const> batch);
    ~write_guard();

    write_guard(const write_guard&) = delete;
    write_guard& operator=(const write_guard&) = delete;

   private:
    std::vector<std::atomic<std::uint64_t>*> raised_;
  };

  explicit row_cache(std::shared_ptr<rocksdb::Cache> memory);

  /// Shows `use` the row if it exists: from the cache, or else as `fetch` shows it.
  void read(std::string_view key, const std::function<void(const row_user&)>& fetch,
            const row_user& use);

 private:
  std::atomic<std::uint64_t>& counter_of(std::string_view key);

  const std::shared_ptr<rocksdb::Cache> memory_;
  const std::uint64_t id_;
  std::vector<std::atomic<std::uint64_t>> counters_;
  std::atomic<std::uint64_t> erasures_ = 0;  // The counter of every key.
};

}  // namespace tablecast
