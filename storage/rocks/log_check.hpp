#pragma once

#include <filesystem>

namespace tablecast {

/// Throws `errc::corruption` if a record's header is damaged in one of the directory's write-ahead
/// logs or manifests. RocksDB checks a record's contents, but takes some wrong types and lengths
/// for the end of the file, and would silently drop the synced writes from there on.
void check_log_headers(const std::filesystem::path& directory);

}  // namespace tablecast
