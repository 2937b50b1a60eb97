#include "rocks/shortage_guard.hpp"

#include "rocks/rocksdb_status.hpp"

#include <cerrno>
#include <chrono>
#include <limits>
#include <thread>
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

/// Each of RocksDB's threads does only one kind, so it is never reset.
enum class job_kind : std::uint8_t { none, flush, compaction };
thread_local job_kind job_of_thread = job_kind::none;

struct job_listener final : rocksdb::EventListener {
  void OnFlushBegin(rocksdb::DB* /*db*/, const rocksdb::FlushJobInfo& /*job*/) override {
    job_of_thread = job_kind::flush;
  }
  void OnCompactionBegin(rocksdb::DB* /*db*/, const rocksdb::CompactionJobInfo& /*job*/) override {
    job_of_thread = job_kind::compaction;
  }
};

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
    return guard_.attempt(path_, std::ref(append_rest),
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

class shortage_guard::guarded_segment final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  guarded_segment(shortage_guard& guard, std::unique_ptr<FSRandomRWFile> real)
      : FSRandomRWFileOwnerWrapper(std::move(real)), guard_(guard) {}

  IOStatus Write(std::uint64_t offset, const rocksdb::Slice& data, const IOOptions& io,
                 IODebugContext* debug) override {
    const auto write = [&] { return target()->Write(offset, data, io, debug); };
    return guard_.attempt("", std::ref(write));
  }

 private:
  shortage_guard& guard_;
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

std::shared_ptr<rocksdb::EventListener> shortage_guard::make_listener() {
  return std::make_shared<job_listener>();
}

IOStatus shortage_guard::shortage() const {
  if (waiting_steps_ == 0) return {};
  const std::lock_guard lock(mutex_);
  return last_shortage_;
}

void shortage_guard::note_waiting(int change, const IOStatus& cause) {
  const std::lock_guard lock(mutex_);
  if (change > 0) last_shortage_ = cause;
  waiting_steps_ += change;
}

IOStatus shortage_guard::attempt(const std::string& path, const std::function<IOStatus()>& step,
                                 std::uint64_t kept) {
  bool is_short = false;
  const auto use_reserve = [&] {
    for (std::uint64_t bytes = first_release_bytes;; bytes *= 2) {
      errno = 0;
      IOStatus outcome = step();
      is_short = !outcome.ok() && (errno == EMFILE || errno == ENFILE);
      if (is_short || !outcome.IsNoSpace()) return outcome;
      // On `NoSpace`, RocksDB would wait for more free space than the reserve leaves it.
      is_short = !reserve_.release(bytes, kept);
      if (is_short) return IOStatus::IOError(out_of_space);
    }
  };
  IOStatus outcome = use_reserve();
  if (!is_short || job_of_thread == job_kind::none) return outcome;
  if (job_of_thread == job_kind::compaction && path.ends_with(".sst")) {
    outcome.SetRetryable(true);
    return outcome;
  }

  note_waiting(1, outcome);
  while (is_short && allows_waits_ && !*is_closing_) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    outcome = use_reserve();
  }
  note_waiting(-1, outcome);
  return outcome;
}

IOStatus shortage_guard::NewWritableFile(const std::string& path,
                                         const rocksdb::FileOptions& options,
                                         std::unique_ptr<rocksdb::FSWritableFile>* file,
                                         IODebugContext* debug) {
  IOStatus created =
      attempt(path, [&] { return target()->NewWritableFile(path, options, file, debug); });
  if (created.ok()) *file = std::make_unique<guarded_file>(*this, path, std::move(*file));
  return created;
}

IOStatus shortage_guard::NewRandomAccessFile(const std::string& path,
                                             const rocksdb::FileOptions& options,
                                             std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                             IODebugContext* debug) {
  return attempt(path, [&] { return target()->NewRandomAccessFile(path, options, file, debug); });
}

IOStatus shortage_guard::NewRandomRWFile(const std::string& path,
                                         const rocksdb::FileOptions& options,
                                         std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                                         IODebugContext* debug) {
  IOStatus opened = target()->NewRandomRWFile(path, options, file, debug);
  if (opened.ok()) *file = std::make_unique<guarded_segment>(*this, std::move(*file));
  return opened;
}

IOStatus shortage_guard::CreateDir(const std::string& path, const IOOptions& io,
                                   IODebugContext* debug) {
  return attempt(path, [&] { return target()->CreateDir(path, io, debug); });
}

IOStatus shortage_guard::RenameFile(const std::string& from, const std::string& to,
                                    const IOOptions& io, IODebugContext* debug) {
  return attempt(to, [&] { return target()->RenameFile(from, to, io, debug); });
}

IOStatus shortage_guard::LinkFile(const std::string& from, const std::string& to,
                                  const IOOptions& io, IODebugContext* debug) {
  return attempt(to, [&] { return target()->LinkFile(from, to, io, debug); });
}

// What the reserve gave must return to it before another program takes it.
IOStatus shortage_guard::DeleteFile(const std::string& path, const IOOptions& io,
                                    IODebugContext* debug) {
  IOStatus deleted = target()->DeleteFile(path, io, debug);
  if (deleted.ok()) reserve_.refill(free_bytes());
  return deleted;
}

}  // namespace tablecast
