#include "rocks/direct_files.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tablecast {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

IOStatus status_of_errno(const std::string& path = "") {
  const int code = errno;
  const std::string reason = std::generic_category().message(code);
  errno = code;  // `shortage_guard` reads it.
  if (code == ENOENT) return IOStatus::PathNotFound(reason, path);
  return code == ENOSPC ? IOStatus::NoSpace(reason, path) : IOStatus::IOError(reason, path);
}

class direct_file final : public rocksdb::FSRandomRWFile {
 public:
  explicit direct_file(int descriptor) : descriptor_(descriptor) {}
  ~direct_file() override { ::close(descriptor_); }

  IOStatus Write(std::uint64_t offset, const rocksdb::Slice& data, const IOOptions& /*io*/,
                 IODebugContext* /*debug*/) override {
    for (std::size_t done = 0; done < data.size();) {
      const ssize_t written = TEMP_FAILURE_RETRY(::pwrite(
          descriptor_, data.data() + done, data.size() - done, static_cast<off_t>(offset + done)));
      if (written < 0) return status_of_errno();
      done += written;
    }
    return {};
  }

  IOStatus Read(std::uint64_t offset, std::size_t bytes, const IOOptions& /*io*/,
                rocksdb::Slice* result, char* scratch, IODebugContext* /*debug*/) const override {
    const ssize_t read =
        TEMP_FAILURE_RETRY(::pread(descriptor_, scratch, bytes, static_cast<off_t>(offset)));
    if (read < 0) return status_of_errno();
    *result = {scratch, static_cast<std::size_t>(read)};
    return result->size() == bytes ? IOStatus() : IOStatus::IOError("it ends too soon");
  }

  IOStatus Sync(const IOOptions& /*io*/, IODebugContext* /*debug*/) override {
    return ::fdatasync(descriptor_) == 0 ? IOStatus() : status_of_errno();
  }

  IOStatus Flush(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }
  IOStatus Close(const IOOptions& /*io*/, IODebugContext* /*debug*/) override { return {}; }

 private:
  const int descriptor_;
};

class table_reader_file final : public rocksdb::FSRandomAccessFile {
 public:
  table_reader_file(int descriptor, std::string path)
      : descriptor_(descriptor), path_(std::move(path)) {}
  ~table_reader_file() override { ::close(descriptor_); }

  IOStatus Read(std::uint64_t offset, std::size_t bytes, const IOOptions& /*io*/,
                rocksdb::Slice* result, char* scratch, IODebugContext* /*debug*/) const override {
    const int flags = page_cache_only::is_in_force ? RWF_NOWAIT : 0;
    for (*result = {scratch, 0}; result->size() < bytes;) {
      const iovec rest{scratch + result->size(), bytes - result->size()};
      const ssize_t read = TEMP_FAILURE_RETRY(
          ::preadv2(descriptor_, &rest, 1, static_cast<off_t>(offset + result->size()), flags));
      // The read that may wait tells a failure from a file system that has no such flag.
      if (read <= 0 && flags != 0) return IOStatus::Busy();
      if (read < 0) return status_of_errno(path_);
      if (read == 0) break;
      *result = {scratch, result->size() + read};
    }
    return {};
  }

  // These two only advise the kernel, so a failure costs only time.
  IOStatus Prefetch(std::uint64_t offset, std::size_t bytes, const IOOptions& /*io*/,
                    IODebugContext* /*debug*/) override {
    ::readahead(descriptor_, static_cast<off_t>(offset), bytes);
    return {};
  }

  void Hint(AccessPattern pattern) override {
    ::posix_fadvise(descriptor_, 0, 0, pattern == kRandom ? POSIX_FADV_RANDOM : POSIX_FADV_NORMAL);
  }

 private:
  const int descriptor_;
  const std::string path_;
};

class direct_file_system final : public rocksdb::FileSystemWrapper {
 public:
  direct_file_system() : FileSystemWrapper(Default()) {}

  const char* Name() const override { return "tablecast-direct"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& /*options*/,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* /*debug*/) override {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return status_of_errno(path);
    *file = std::make_unique<table_reader_file>(descriptor, path);
    return {};
  }

  IOStatus NewRandomRWFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* /*debug*/) override {
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) return status_of_errno();
    // A file system that has no direct I/O refuses this, and syncing works all the same.
    if (options.use_direct_writes) ::fcntl(descriptor, F_SETFL, O_DIRECT);
    *file = std::make_unique<direct_file>(descriptor);
    return {};
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> direct_files() {
  return std::make_shared<direct_file_system>();
}

}  // namespace tablecast
