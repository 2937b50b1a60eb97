#pragma once

#include <rocksdb/file_system.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>

namespace tablecast {

/// The file system of one database, which keeps the failures of its write-ahead logs from RocksDB's
/// own handling. In 7.8 that leaves a log or a write buffer in a state that the next flush or write
/// asserts against, and Debian's build aborts on assertions.
///
/// So creating a log never fails; its appends do instead. A failure is reported as `Busy`, which
/// fails only the write that met it. After a failed sync, nothing more is written to the database.
class log_guard final : public rocksdb::FileSystemWrapper {
 public:
  log_guard(const std::shared_ptr<FileSystem>& real, const std::filesystem::path& directory)
      : FileSystemWrapper(real), directory_((directory / "").lexically_normal()) {}

  const char* Name() const override { return "tablecast"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  /// Rises with each append that succeeds.
  std::uint64_t appends() const { return appends_; }

  /// Whether an append has failed since the last call, so that a log ends in part of a record.
  bool take_tear() { return is_torn_.exchange(false); }

  /// Has all that is written from now on fail.
  void note_failed_sync(const rocksdb::Status& failure);

 private:
  class log_file;

  rocksdb::IOStatus sync_failure() const;

  const std::filesystem::path directory_;
  std::atomic<std::uint64_t> appends_ = 0;
  std::atomic<bool> is_torn_ = false;
  std::atomic<const log_file*> newest_ = nullptr;

  mutable std::mutex mutex_;
  rocksdb::IOStatus sync_failure_;
};

}  // namespace tablecast
