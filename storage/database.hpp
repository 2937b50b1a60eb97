#pragma once

#include "archive.hpp"
#include "effects.hpp"
#include "row_cache.hpp"

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
namespace rocksdb {
class Cache;
class ColumnFamilyHandle;
class DB;
class Env;
class Snapshot;
class WriteBufferManager;
struct Options;
}  // namespace rocksdb
// NOLINTEND(readability-identifier-naming)

namespace tablecast {

class log_guard;

/// What all the databases of a store share: one memory budget and one file system.
class database_resources {
 public:
  /// `env` replaces the real file system, and must outlive the databases.
  explicit database_resources(std::size_t memory_bytes, rocksdb::Env* env = nullptr);

  /// The settings for a column of rows.
  rocksdb::Options options() const;

  /// The size of a write buffer, when this many databases share the budget.
  std::size_t write_buffer_bytes(column in, std::size_t sharers) const;

  const std::shared_ptr<rocksdb::Cache>& cache() const { return cache_; }

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
  std::shared_ptr<rocksdb::WriteBufferManager> write_buffers_;
  rocksdb::Env* env_;
};

enum class open_mode : std::uint8_t { existing, create_if_missing };
enum class direction : std::uint8_t { ascending, descending };

/// One RocksDB. Thread-safe. Every failure is a `tablecast::exception`.
class database {
 public:
  /// Null reads the latest state. A snapshot must not outlive its database.
  using snapshot = std::shared_ptr<const rocksdb::Snapshot>;

  /// Returns false to end the scan.
  using visitor = std::function<bool(std::string_view key, std::string_view value)>;

  database(std::filesystem::path directory, const database_resources& resources, open_mode mode);
  ~database();

  database(const database&) = delete;
  database& operator=(const database&) = delete;

  /// Deletes a closed database's files, and no others.
  static void destroy(const std::filesystem::path& directory, const database_resources& resources);

  snapshot take_snapshot() const;

  /// Shows the row to `use`, without copying it, if the key is there. A read of the latest state
  /// goes through the cache of rows.
  void read_row(std::string_view key, const snapshot& at, const row_cache::row_user& use) const;

  /// For writers, whose reads would only crowd the cache.
  std::optional<std::string> get(column in, std::string_view key) const;

  void scan(column in, const key_interval& keys, direction order, const snapshot& at,
            const visitor& visit) const;

  /// The values of the system column's keys that start with `tag`, in order of key.
  template <class T>
  std::vector<T> system_records(char tag, const snapshot& at = {}) const {
    std::vector<T> records;
    scan(column::system, {{tag}, {static_cast<char>(tag + 1)}}, direction::ascending, at,
         [&](std::string_view /*key*/, std::string_view stored) {
           decode_into(stored, records.emplace_back());
           return true;
         });
    return records;
  }

  /// Applies all the effects as one atomic batch. A failure is `errc::outcome_unknown` if the next
  /// opening may find the batch, and then no later write succeeds.
  void write(std::span<const effects* const> batch, bool sync);

  /// An estimate, from the sizes of files and write buffers.
  std::uint64_t stored_bytes(column in, const key_interval& keys) const;

  /// Rises with every write.
  std::uint64_t version() const;

  /// Reads every file.
  void verify_checksums() const;

  /// Flushes, links the files into a folder's only entry, and returns that. See `checkpoint`.
  std::filesystem::path make_checkpoint() const;

  /// Whether flushes or compactions are so far behind that more bulk writes could stall all writes.
  bool is_behind() const;

  /// Sizes the write buffers so that idle databases cannot hold the whole budget.
  void share_write_buffers(const database_resources& resources, std::size_t sharers);

  const std::filesystem::path& directory() const { return directory_; }

  /// Gives the space of erased rows back to the disk. Slow; ends early once `cancel` is set.
  void reclaim(const key_interval& keys, std::atomic<bool>& cancel);

 private:
  rocksdb::ColumnFamilyHandle* handle(column in) const;
  void read(column in, std::string_view key, const snapshot& at,
            const row_cache::row_user& use) const;
  void leave_log_behind();
  void flush_if_full_of_deletions();

  std::filesystem::path directory_;
  mutable row_cache recent_rows_;
  std::shared_ptr<log_guard> logs_;
  std::unique_ptr<rocksdb::Env> env_;
  std::mutex write_mutex_;
  bool is_log_torn_ = false;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> columns_;
};

}  // namespace tablecast
