#pragma once

#include <rocksdb/file_system.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tablecast {

/// The file system of one database, which puts off the failure to write a small table file until
/// that file is opened.
///
/// A compaction that drops every row writes an empty table file, and deletes it. If the writing
/// fails, RocksDB 7.8 looks for the file's first key, and Debian's build aborts on an assertion.
/// RocksDB opens any other new table file before it relies on it, and so learns of the failure.
class table_guard final : public rocksdb::FileSystemWrapper {
 public:
  table_guard(const std::shared_ptr<FileSystem>& real, const std::filesystem::path& directory)
      : FileSystemWrapper(real), directory_((directory / "").lexically_normal()) {}

  const char* Name() const override { return "tablecast-tables"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& io,
                               rocksdb::IODebugContext* debug) override;

 private:
  class table_file;

  const std::filesystem::path directory_;
  std::mutex mutex_;
  std::map<std::filesystem::path, rocksdb::IOStatus> failures_;  // By file name.
};

}  // namespace tablecast
