#pragma once

// All that differs between the releases of RocksDB that we support, from 7.8 on. No other file
// tests its version.

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/version.h>

#if ROCKSDB_MAJOR >= 8
#include <rocksdb/advanced_cache.h>
#endif

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tablecast {

/// The newest format of table files that 7.8 reads. Later releases default to a newer one, which
/// would tie a store to the RocksDB that wrote it.
inline constexpr std::uint32_t table_format_version = 5;

/// RocksDB keeps `max_open_files` less this many table files open.
inline constexpr int other_open_files = 10;

/// See `read_failures`. The fix came in patch releases of 8.5 and 8.6, so only 8.7 is sure to have
/// it.
inline constexpr bool scans_drop_errors = ROCKSDB_MAJOR * 100 + ROCKSDB_MINOR < 807;

/// Calls `open` with the out parameter that `DB::Open` takes, and leaves the database in `db`.
rocksdb::Status open_into(std::unique_ptr<rocksdb::DB>& db, const auto& open) {
#if ROCKSDB_MAJOR >= 11
  return open(&db);
#else
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = open(&opened);
  db.reset(opened);
  return status;
#endif
}

}  // namespace tablecast
