#pragma once

#include <filesystem>

namespace rocksdb {
class FileSystem;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {

/// Readies RocksDB's own files of records for opening: its manifests, and the write-ahead logs that
/// format 1 left. RocksDB misjudges their ends in two ways.
///
/// It takes some damaged headers for the end of the file, and would silently drop the synced
/// records from there on. This throws `errc::corruption` for those. And it takes a last record that
/// a power cut filled up with zeros for damage. This cuts that record off.
void prepare_record_files(rocksdb::FileSystem& files, const std::filesystem::path& directory);

}  // namespace tablecast
