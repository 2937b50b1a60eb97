#include "rocks/log_guard.hpp"

namespace tablecast {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

const char* cause_of(const rocksdb::Status& failure) {
  return failure.getState() != nullptr ? failure.getState() : "";
}

IOStatus as_busy(const IOStatus& failure) { return IOStatus::Busy(cause_of(failure)); }

}  // namespace

class log_guard::log_file final : public rocksdb::FSWritableFile {
 public:
  /// `real` is null if `creation` failed.
  log_file(log_guard& guard, std::unique_ptr<FSWritableFile> real, IOStatus creation)
      : guard_(guard), real_(std::move(real)), failure_(std::move(creation)) {}

  using FSWritableFile::Append;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& io, IODebugContext* debug) override {
    if (failure_.ok()) failure_ = guard_.sync_failure();
    if (failure_.ok()) failure_ = real_->Append(data, io, debug);
    if (!failure_.ok()) {
      guard_.is_torn_ = true;
      return as_busy(failure_);
    }
    ++guard_.appends_;
    return {};
  }

  // An older log's failure shows in what comes next: a write syncs the newest log, and a flush
  // creates a file.
  IOStatus Sync(const IOOptions& io, IODebugContext* debug) override {
    if (const IOStatus synced = real_ ? real_->Sync(io, debug) : IOStatus(); !synced.ok())
      guard_.note_failed_sync(synced);
    const IOStatus failure = guard_.sync_failure();
    return failure.ok() || guard_.newest_ != this ? IOStatus() : as_busy(failure);
  }

  IOStatus Flush(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }

  IOStatus Close(const IOOptions& io, IODebugContext* debug) override {
    return real_ ? real_->Close(io, debug) : IOStatus();
  }

  std::uint64_t GetFileSize(const IOOptions& io, IODebugContext* debug) override {
    return real_ ? real_->GetFileSize(io, debug) : 0;
  }

 private:
  log_guard& guard_;
  const std::unique_ptr<FSWritableFile> real_;
  IOStatus failure_;
};

IOStatus log_guard::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    IODebugContext* debug) {
  IOStatus creation = sync_failure();
  if (creation.ok()) creation = target()->NewWritableFile(path, options, file, debug);
  // A checkpoint has a copy of the log, in a folder of its own.
  if (!path.ends_with(".log") ||
      std::filesystem::path(path).lexically_normal().remove_filename() != directory_)
    return creation;
  auto guarded = std::make_unique<log_file>(*this, std::move(*file), std::move(creation));
  newest_ = guarded.get();
  *file = std::move(guarded);
  return {};
}

void log_guard::note_failed_sync(const rocksdb::Status& failure) {
  const std::lock_guard lock(mutex_);
  if (sync_failure_.ok())
    sync_failure_ = IOStatus::IOError("a sync has failed, so reopen the store", cause_of(failure));
}

IOStatus log_guard::sync_failure() const {
  const std::lock_guard lock(mutex_);
  return sync_failure_;
}

}  // namespace tablecast
