#include "rocks/overlay_files.hpp"

#include "rocks/rocksdb_status.hpp"

#include <rocksdb/env.h>

#include <filesystem>
#include <mutex>
#include <set>

namespace tablecast {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

/// It wraps the memory and not the disk, so that no call which is left out here can write there.
class overlay_files final : public rocksdb::FileSystemWrapper {
 public:
  overlay_files(std::shared_ptr<FileSystem> disk, std::unique_ptr<rocksdb::Env> memory)
      : FileSystemWrapper(memory->GetFileSystem()),
        memory_(std::move(memory)),
        disk_(std::move(disk)) {}

  const char* Name() const override { return "tablecast-overlay"; }

  IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    return holder_of(path).NewSequentialFile(path, options, file, debug);
  }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    return holder_of(path).NewRandomAccessFile(path, options, file, debug);
  }

  IOStatus FileExists(const std::string& path, const IOOptions& io,
                      IODebugContext* debug) override {
    return holder_of(path).FileExists(path, io, debug);
  }

  IOStatus GetFileSize(const std::string& path, const IOOptions& io, std::uint64_t* bytes,
                       IODebugContext* debug) override {
    return holder_of(path).GetFileSize(path, io, bytes, debug);
  }

  // RocksDB reopens a log of format 1 only to trim its end, and does without if it cannot.
  IOStatus ReopenWritableFile(const std::string& path, const rocksdb::FileOptions& /*options*/,
                              std::unique_ptr<rocksdb::FSWritableFile>* /*file*/,
                              IODebugContext* /*debug*/) override {
    return IOStatus::NotSupported("the store is open read-only", path);
  }

  IOStatus GetChildren(const std::string& directory, const IOOptions& io,
                       std::vector<std::string>* names, IODebugContext* debug) override {
    std::vector<std::string> on_disk;
    if (IOStatus listed = disk_->GetChildren(directory, io, &on_disk, debug); !listed.ok())
      return listed;
    names->clear();
    // This fails until the directory has something in memory.
    target()->GetChildren(directory, io, names, debug).PermitUncheckedError();
    for (std::string& name : on_disk) {
      if (&holder_of(std::filesystem::path(directory) / name) == disk_.get())
        names->push_back(std::move(name));
    }
    return {};
  }

  IOStatus GetChildrenFileAttributes(const std::string& directory, const IOOptions& io,
                                     std::vector<rocksdb::FileAttributes>* found,
                                     IODebugContext* debug) override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call): that one is built on the calls above.
    return FileSystem::GetChildrenFileAttributes(directory, io, found, debug);
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& io,
                      IODebugContext* debug) override {
    const bool is_on_disk = &holder_of(path) == disk_.get();
    const std::lock_guard lock(mutex_);
    deleted_.insert(std::filesystem::path(path).lexically_normal());
    return is_on_disk ? IOStatus() : target()->DeleteFile(path, io, debug);
  }

 private:
  FileSystem& holder_of(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const bool is_changed = deleted_.contains(std::filesystem::path(path).lexically_normal()) ||
                            target()->FileExists(path, {}, nullptr).ok();
    return is_changed ? *target() : *disk_;
  }

  const std::unique_ptr<rocksdb::Env> memory_;
  const std::shared_ptr<FileSystem> disk_;
  std::mutex mutex_;
  std::set<std::filesystem::path> deleted_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> overlay_on(std::shared_ptr<rocksdb::FileSystem> disk) {
  return std::make_shared<overlay_files>(
      std::move(disk), std::unique_ptr<rocksdb::Env>(rocksdb::NewMemEnv(rocksdb::Env::Default())));
}

std::shared_ptr<rocksdb::FileSystem> memory_files(const std::string& directory) {
  const std::unique_ptr<rocksdb::Env> memory(rocksdb::NewMemEnv(rocksdb::Env::Default()));
  check(memory->CreateDir(directory), "create", directory);
  return memory->GetFileSystem();
}

}  // namespace tablecast
