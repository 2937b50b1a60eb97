#include "rocks/table_guard.hpp"

namespace tablecast {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

/// An empty table file has about a kibibyte of properties.
constexpr std::size_t empty_bytes_max = 4096;

}  // namespace

class table_guard::table_file final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  table_file(table_guard& guard, fs::path name, std::unique_ptr<FSWritableFile> real)
      : FSWritableFileOwnerWrapper(std::move(real)), guard_(guard), name_(std::move(name)) {}

  using FSWritableFileOwnerWrapper::Append;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& io, IODebugContext* debug) override {
    bytes_ += data.size();
    return put_off(target()->Append(data, io, debug));
  }

  IOStatus Sync(const IOOptions& io, IODebugContext* debug) override {
    return put_off(target()->Sync(io, debug));
  }

  IOStatus Close(const IOOptions& io, IODebugContext* debug) override {
    return put_off(target()->Close(io, debug));
  }

 private:
  IOStatus put_off(IOStatus outcome) {
    if (outcome.ok() || bytes_ > empty_bytes_max) return outcome;
    const std::lock_guard lock(guard_.mutex_);
    guard_.failures_.emplace(name_, std::move(outcome));
    return {};
  }

  table_guard& guard_;
  const fs::path name_;
  std::size_t bytes_ = 0;
};

IOStatus table_guard::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                      std::unique_ptr<rocksdb::FSWritableFile>* file,
                                      IODebugContext* debug) {
  IOStatus creation = target()->NewWritableFile(path, options, file, debug);
  // Nothing opens a checkpoint's copies, which have a folder of their own.
  if (creation.ok() && path.ends_with(".sst") &&
      fs::path(path).lexically_normal().remove_filename() == directory_)
    *file = std::make_unique<table_file>(*this, fs::path(path).filename(), std::move(*file));
  return creation;
}

IOStatus table_guard::NewRandomAccessFile(const std::string& path,
                                          const rocksdb::FileOptions& options,
                                          std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                          IODebugContext* debug) {
  {
    const std::lock_guard lock(mutex_);
    const auto failed = failures_.find(fs::path(path).filename());
    if (failed != failures_.end()) return failed->second;
  }
  return target()->NewRandomAccessFile(path, options, file, debug);
}

IOStatus table_guard::DeleteFile(const std::string& path, const IOOptions& io,
                                 IODebugContext* debug) {
  {
    const std::lock_guard lock(mutex_);
    failures_.erase(fs::path(path).filename());
  }
  return target()->DeleteFile(path, io, debug);
}

}  // namespace tablecast
