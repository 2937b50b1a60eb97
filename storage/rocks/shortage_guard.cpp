#include "rocks/shortage_guard.hpp"

#include <cerrno>
#include <limits>
#include <utility>

namespace tablecast {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

/// Little, since another program may take whatever is released before we do.
constexpr std::uint64_t first_release_bytes = 64 << 10;

/// A table file that does not fit must leave enough for the log to take deletes.
constexpr std::uint64_t kept_for_log = disk_reserve::bytes_min / 4;

constexpr const char* out_of_space = "the disk is full, and the reserve is used up";

}  // namespace

class shortage_guard::guarded_file final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  guarded_file(shortage_guard& guard, std::string path, std::unique_ptr<FSWritableFile> real)
      : FSWritableFileOwnerWrapper(std::move(real)), guard_(guard), path_(std::move(path)) {}

  using FSWritableFileOwnerWrapper::Append;

  // A write that finds the disk full has still written what fitted.
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& io, IODebugContext* debug) override {
    const std::uint64_t end = bytes_ + data.size();
    const auto append_rest = [&] {
      rocksdb::Slice rest = data;
      rest.remove_prefix(data.size() - (end - bytes_));
      IOStatus appended = target()->Append(rest, io, debug);
      if (appended.ok()) bytes_ = end;
      if (!appended.IsNoSpace()) return appended;
      IOStatus measured = guard_.GetFileSize(path_, io, &bytes_, debug);
      return measured.ok() ? appended : measured;
    };
    // RocksDB gives flushes the high priority. After a crash in a compaction, opening needs one.
    const std::uint64_t kept_for_flush =
        io.rate_limiter_priority == rocksdb::Env::IO_HIGH ? 0 : guard_.flush_bytes_.load();
    return guard_.attempt(std::ref(append_rest),
                          path_.ends_with(".sst") ? kept_for_log + kept_for_flush : 0);
  }

  // Space that is set aside ahead of a write would count as used. And when RocksDB gives it back,
  // it cuts the file to a length that leaves out the writes that were finished in two steps.
  void PrepareWrite(std::size_t /*offset*/, std::size_t /*bytes*/, const IOOptions& /*io*/,
                    IODebugContext* /*debug*/) override {}

  std::uint64_t GetFileSize(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    return bytes_;
  }

 private:
  shortage_guard& guard_;
  const std::string path_;
  std::uint64_t bytes_ = 0;
};

std::uint64_t shortage_guard::free_bytes() {
  std::uint64_t bytes = 0;
  const bool is_known = target()->GetFreeSpace(directory_, {}, &bytes, nullptr).ok();
  return is_known ? bytes : std::numeric_limits<std::int64_t>::max();
}

std::int64_t shortage_guard::keep_reserve(std::uint64_t wanted, std::uint64_t flush_bytes,
                                          std::uint64_t headroom) {
  flush_bytes_ = flush_bytes + kept_for_log;
  reserve_.refill(free_bytes());
  const std::uint64_t missing =
      reserve_.resize(wanted, std::max(free_bytes(), headroom) - headroom);
  return static_cast<std::int64_t>(free_bytes()) - static_cast<std::int64_t>(headroom + missing);
}

bool shortage_guard::is_lack_of_space(const rocksdb::Status& failure) {
  return !failure.ok() && failure.ToString().find(out_of_space) != std::string::npos;
}

IOStatus shortage_guard::shortage(const char* cause) const {
  IOStatus failure = IOStatus::IOError(cause != nullptr ? cause : "");
  failure.SetRetryable(allows_retries_);
  return failure;
}

IOStatus shortage_guard::attempt(const std::function<IOStatus()>& step, std::uint64_t kept) {
  for (std::uint64_t bytes = first_release_bytes;; bytes *= 2) {
    errno = 0;
    IOStatus outcome = step();
    if (outcome.ok()) return outcome;
    if (errno == EMFILE || errno == ENFILE) return shortage(outcome.getState());
    if (!outcome.IsNoSpace()) return outcome;
    if (!reserve_.release(bytes, kept)) return shortage(out_of_space);
  }
}

IOStatus shortage_guard::NewWritableFile(const std::string& path,
                                         const rocksdb::FileOptions& options,
                                         std::unique_ptr<rocksdb::FSWritableFile>* file,
                                         IODebugContext* debug) {
  IOStatus created = attempt([&] { return target()->NewWritableFile(path, options, file, debug); });
  if (created.ok()) *file = std::make_unique<guarded_file>(*this, path, std::move(*file));
  return created;
}

IOStatus shortage_guard::NewRandomAccessFile(const std::string& path,
                                             const rocksdb::FileOptions& options,
                                             std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                             IODebugContext* debug) {
  return attempt([&] { return target()->NewRandomAccessFile(path, options, file, debug); });
}

IOStatus shortage_guard::CreateDir(const std::string& path, const IOOptions& io,
                                   IODebugContext* debug) {
  return attempt([&] { return target()->CreateDir(path, io, debug); });
}

IOStatus shortage_guard::RenameFile(const std::string& from, const std::string& to,
                                    const IOOptions& io, IODebugContext* debug) {
  return attempt([&] { return target()->RenameFile(from, to, io, debug); });
}

IOStatus shortage_guard::LinkFile(const std::string& from, const std::string& to,
                                  const IOOptions& io, IODebugContext* debug) {
  return attempt([&] { return target()->LinkFile(from, to, io, debug); });
}

// What the reserve gave must return to it before another program takes it.
IOStatus shortage_guard::DeleteFile(const std::string& path, const IOOptions& io,
                                    IODebugContext* debug) {
  IOStatus deleted = target()->DeleteFile(path, io, debug);
  if (deleted.ok()) reserve_.refill(free_bytes());
  return deleted;
}

}  // namespace tablecast
