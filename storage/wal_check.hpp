#pragma once

#include <filesystem>

namespace tablecast {

/// Throws `errc::corruption` if a write-ahead log in the directory has whole records after a
/// damaged one in its last block. RocksDB takes a damaged header there for a write that a crash cut
/// short, and would silently drop the synced writes that follow it.
void check_wal_tails(const std::filesystem::path& directory);

}  // namespace tablecast
