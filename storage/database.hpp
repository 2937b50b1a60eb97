#pragma once

#include "effects.hpp"

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace rocksdb {
class Cache;
class ColumnFamilyHandle;
class DB;
class Env;
class Snapshot;
class WriteBufferManager;
struct Options;
}  // namespace rocksdb

namespace tablecast {

/// What all the databases of a store share: one memory budget and one file system.
class database_resources {
 public:
  /// `env` replaces the real file system, and must outlive the databases.
  explicit database_resources(std::size_t memory_bytes, rocksdb::Env* env = nullptr);

  /// The settings for a column of rows.
  rocksdb::Options options() const;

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

  snapshot take_snapshot() const;

  /// Shows the value to `use`, without copying it, if the key is there.
  void read(column in, std::string_view key, const snapshot& at,
            const std::function<void(std::string_view)>& use) const;

  std::optional<std::string> get(column in, std::string_view key) const;

  void scan(column in, const key_interval& keys, direction order, const snapshot& at,
            const visitor& visit) const;

  /// The values of the system column's keys that start with `tag`, in order of key.
  std::vector<std::string> system_records(char tag) const;

  /// Applies all the effects as one atomic batch. After a failure the outcome is unknown.
  void write(std::span<const effects* const> batch, bool sync);

  /// Gives the space of erased rows back to the disk. Slow; ends early once `cancel` is set.
  void reclaim(const key_interval& keys, std::atomic<bool>& cancel);

 private:
  rocksdb::ColumnFamilyHandle* handle(column in) const;

  std::filesystem::path directory_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> columns_;
};

}  // namespace tablecast
