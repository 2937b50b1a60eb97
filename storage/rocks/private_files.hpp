#pragma once

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

namespace tablecast {

/// A file system that creates files with mode 0600 and directories with 0700, whatever the umask.
/// What exists already keeps its mode.
///
/// RocksDB's own switch for this belongs to its default `Env`, which the host process shares.
class private_files final : public rocksdb::FileSystemWrapper {
 public:
  explicit private_files(const std::shared_ptr<FileSystem>& real) : FileSystemWrapper(real) {}

  const char* Name() const override { return "tablecast-private"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                       std::unique_ptr<rocksdb::FSWritableFile>* file,
                                       rocksdb::IODebugContext* debug) override;

  /// An `EnvWrapper` does not call this: it asks the `Env` that it wraps for a logger.
  rocksdb::IOStatus NewLogger(const std::string& path, const rocksdb::IOOptions& io,
                              std::shared_ptr<rocksdb::Logger>* logger,
                              rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus LockFile(const std::string& path, const rocksdb::IOOptions& io,
                             rocksdb::FileLock** lock, rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus CreateDir(const std::string& path, const rocksdb::IOOptions& io,
                              rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus CreateDirIfMissing(const std::string& path, const rocksdb::IOOptions& io,
                                       rocksdb::IODebugContext* debug) override;
};

}  // namespace tablecast
