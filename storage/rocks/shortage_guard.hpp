#pragma once

#include "rocks/disk_reserve.hpp"

#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace tablecast {

/// A database's file system, which keeps RocksDB going when disk space or descriptors run short.
///
/// A step that finds the disk full takes space from the reserve and goes on. If that is not enough,
/// a flush or a change of the manifest waits until the shortage has passed. RocksDB must not see
/// those fail, since before 8.7 it may never finish another atomic flush. A compaction is told to
/// try again later, and any other step fails.
class shortage_guard final : public rocksdb::FileSystemWrapper {
 public:
  /// Nothing waits once `is_closing` is set.
  shortage_guard(const std::shared_ptr<FileSystem>& real, const std::filesystem::path& directory,
                 std::shared_ptr<const std::atomic<bool>> is_closing)
      : FileSystemWrapper(real),
        directory_(directory),
        reserve_(directory),
        is_closing_(std::move(is_closing)) {}

  /// RocksDB needs one, which tells the guard what its threads are doing.
  static std::shared_ptr<rocksdb::EventListener> make_listener();

  const char* Name() const override { return "tablecast-shortages"; }

  /// Resizes the reserve towards `wanted`, but leaves `headroom` free on the disk. From now on,
  /// compactions leave `flush_bytes` in the reserve. Returns the disk's free bytes beyond the whole
  /// reserve and the headroom, which is negative if it lacks some.
  std::int64_t keep_reserve(std::uint64_t wanted, std::uint64_t flush_bytes,
                            std::uint64_t headroom);

  /// At first nothing waits, since nobody could give an opening up.
  void allow_waits(bool is_allowed) { allows_waits_ = is_allowed; }

  /// Why a step is waiting, if one is.
  rocksdb::IOStatus shortage() const;

  /// Repeats a step on that file while the disk is full and the reserve holds more than `kept`.
  rocksdb::IOStatus attempt(const std::string& path, const std::function<rocksdb::IOStatus()>& step,
                            std::uint64_t kept = 0);

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus NewRandomAccessFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override;

  rocksdb::IOStatus NewRandomRWFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSRandomRWFile>* file,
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
  class guarded_segment;

  std::uint64_t free_bytes();
  void note_waiting(int change, const rocksdb::IOStatus& cause);

  const std::filesystem::path directory_;
  disk_reserve reserve_;
  std::atomic<std::uint64_t> flush_bytes_ = 0;
  const std::shared_ptr<const std::atomic<bool>> is_closing_;
  std::atomic<bool> allows_waits_ = false;

  std::atomic<int> waiting_steps_ = 0;
  mutable std::mutex mutex_;
  rocksdb::IOStatus last_shortage_;
};

}  // namespace tablecast
