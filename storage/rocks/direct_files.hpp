#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace tablecast {

/// The real file system, on which `NewRandomRWFile` follows `use_direct_writes` where it can.
/// RocksDB's own ignores that, and syncs the file once more as it closes.
std::shared_ptr<rocksdb::FileSystem> direct_files();

/// While one lives, this thread's reads of table files get only what is in the page cache, and
/// otherwise fail as `Busy`. A `MultiGet` reads the disk even if it is told to keep to memory.
class page_cache_only {
 public:
  page_cache_only() { is_in_force = true; }
  ~page_cache_only() { is_in_force = false; }

  page_cache_only(const page_cache_only&) = delete;
  page_cache_only& operator=(const page_cache_only&) = delete;

  static inline thread_local bool is_in_force = false;
};

}  // namespace tablecast
