#pragma once

#include "dataset.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace rocksdb {
class DB;  // NOLINT(readability-identifier-naming)
}

namespace tablecast::bench {

enum class rocksdb_options : std::uint8_t { tablecast, defaults };

/// RocksDB with nothing over it. Thread-safe. Every write is synced, and every failure throws.
class bare_rocksdb {
 public:
  bare_rocksdb(const std::filesystem::path& directory, rocksdb_options chosen);

  /// Flushes, as a store does when it closes.
  ~bare_rocksdb();

  /// Checks that the keys are absent, then writes them as one batch. Unlike a store it takes no
  /// lock between the two, which is to its advantage.
  void insert(std::span<const raw_row> rows);

  std::string get(std::string_view key) const;
  std::uint64_t count() const;

 private:
  void expect_absent(std::span<const raw_row> rows) const;

  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace tablecast::bench
