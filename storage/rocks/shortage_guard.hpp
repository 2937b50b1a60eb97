#pragma once

#include "rocks/disk_reserve.hpp"

#include <rocksdb/file_system.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

namespace tablecast {

/// A database's file system, which keeps RocksDB going when disk space or descriptors run short.
///
/// A step that finds the disk full takes space from the reserve and goes on. What fails all the
/// same is reported as retryable, so that RocksDB resumes by itself. Otherwise it would stop for
/// good on a lack of descriptors, and wait for more free space than the reserve leaves it.
class shortage_guard final : public rocksdb::FileSystemWrapper {
 public:
  shortage_guard(const std::shared_ptr<FileSystem>& real, const std::filesystem::path& directory)
      : FileSystemWrapper(real), directory_(directory), reserve_(directory) {}

  const char* Name() const override { return "tablecast-shortages"; }

  /// Resizes the reserve towards `wanted`, but leaves `headroom` free on the disk. From now on,
  /// compactions leave `flush_bytes` in the reserve. Returns the disk's free bytes beyond the whole
  /// reserve and the headroom, which is negative if it lacks some.
  std::int64_t keep_reserve(std::uint64_t wanted, std::uint64_t flush_bytes,
                            std::uint64_t headroom);

  /// Whether a failure that has passed through RocksDB began as a lack of space here.
  static bool is_lack_of_space(const rocksdb::Status& failure);

  /// From now on no failure is reported as retryable.
  void end_retries() { allows_retries_ = false; }

  /// Repeats the step while the disk is full and the reserve holds more than `kept`.
  rocksdb::IOStatus attempt(const std::function<rocksdb::IOStatus()>& step, std::uint64_t kept = 0);

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus CreateDir(const std::string& path, const rocksdb::IOOptions& io,
                              rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to,
                               const rocksdb::IOOptions& io,
                               rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus LinkFile(const std::string& from, const std::string& to,
                             const rocksdb::IOOptions& io, rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus DeleteFile(const std::string& path, const rocksdb::IOOptions& io,
                               rocksdb::IODebugContext* debug) override;

 private:
  class guarded_file;

  std::uint64_t free_bytes();
  rocksdb::IOStatus shortage(const char* cause) const;

  const std::filesystem::path directory_;
  disk_reserve reserve_;
  std::atomic<std::uint64_t> flush_bytes_ = 0;
  std::atomic<bool> allows_retries_ = true;
};

}  // namespace tablecast
