#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace tablecast {

/// A file system that shows the files of `disk`, and keeps every change in memory. A database on it
/// recovers as it does anywhere, and changes no byte.
std::shared_ptr<rocksdb::FileSystem> overlay_on(std::shared_ptr<rocksdb::FileSystem> disk);

/// One that is all in memory, and has only this directory.
std::shared_ptr<rocksdb::FileSystem> memory_files(const std::string& directory);

}  // namespace tablecast
