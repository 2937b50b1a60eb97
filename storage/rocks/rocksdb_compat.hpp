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

/// Hands the cache a block from `operator new`, which it frees on eviction. The cache must have no
/// strict capacity limit, so that it refuses nothing.
inline void insert_into_cache(rocksdb::Cache& cache, const rocksdb::Slice& key, void* block,
                              std::size_t bytes) {
#if ROCKSDB_MAJOR >= 8 || ROCKSDB_MINOR >= 10
  static const rocksdb::Cache::CacheItemHelper helper(
      rocksdb::CacheEntryRole::kMisc,
      [](void* evicted, rocksdb::MemoryAllocator* /*allocator*/) { operator delete(evicted); });
  cache.Insert(key, block, &helper, bytes).PermitUncheckedError();
#else
  const auto destroy = [](const rocksdb::Slice& /*key*/, void* evicted) {
    operator delete(evicted);
  };
  cache.Insert(key, block, bytes, destroy).PermitUncheckedError();
#endif
}

}  // namespace tablecast
