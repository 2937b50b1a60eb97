#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>

// NOLINTBEGIN(readability-identifier-naming)
namespace rocksdb {
class Cache;
class Env;
class FileSystem;
class Logger;
class WriteBufferManager;
struct Options;
}  // namespace rocksdb
// NOLINTEND(readability-identifier-naming)

namespace tablecast {

class heap_trimmer;
class row_cache;

/// What all the databases of a store share: a file system, and budgets of memory and of file
/// descriptors. Thread-safe.
class database_resources {
 public:
  struct settings {
    /// Replaces the real file system, and must outlive the databases.
    rocksdb::Env* env = nullptr;

    /// Whatever the databases write then stays in memory.
    bool is_read_only = false;

    /// Is told of RocksDB's errors, on any thread, and at most every ten seconds.
    std::function<void(std::string)> log_error{};

    /// Each database is then new, and its files are in memory and go with it.
    bool is_in_memory = false;
  };

  explicit database_resources(std::size_t memory_bytes) : database_resources(memory_bytes, {}) {}
  database_resources(std::size_t memory_bytes, settings given);

  bool is_read_only() const { return is_read_only_; }
  bool is_in_memory() const { return is_in_memory_; }
  rocksdb::Env& env() const { return *env_; }
  const std::shared_ptr<rocksdb::FileSystem>& files() const { return files_; }

  /// Once it is set, no database waits any longer for disk space or descriptors.
  const std::shared_ptr<std::atomic<bool>>& is_closing() const { return is_closing_; }

  /// For a failure that there is no caller to tell of.
  void log_error(const std::string& message) const;

  /// The settings for a column of rows.
  rocksdb::Options options() const;

  /// Those for the change log, whose keys are short and whose values may be large.
  rocksdb::Options log_options(rocksdb::Options rows) const;

  const std::shared_ptr<rocksdb::Cache>& cache() const { return cache_; }
  row_cache& rows() const { return *rows_; }
  heap_trimmer& heap() const { return *heap_; }

  /// Says how many pools share the budgets. Open ones follow in `database::follow_budgets`.
  void set_pool_count(std::size_t pools);

  std::size_t write_buffer_bytes() const;

  /// RocksDB's option of that name, which keeps each pool to its share of the descriptors.
  int max_open_files() const;

  /// Throws `errc::limit_reached` if the budget of descriptors has no room for one more pool.
  void check_room_for_pool() const;

 private:
  std::shared_ptr<rocksdb::Cache> cache_;
  std::shared_ptr<rocksdb::WriteBufferManager> write_buffers_;
  std::shared_ptr<row_cache> rows_;
  std::shared_ptr<heap_trimmer> heap_;
  std::shared_ptr<rocksdb::Logger> logger_;
  rocksdb::Env* env_;
  std::shared_ptr<rocksdb::FileSystem> files_;
  bool is_read_only_;
  bool is_in_memory_;
  std::shared_ptr<std::atomic<bool>> is_closing_ = std::make_shared<std::atomic<bool>>();
  std::atomic<std::size_t> pools_ = 1;
};

}  // namespace tablecast
