#include "rocks/private_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace tablecast {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

namespace {

// A failure of chmod is ignored below. Only a file system without modes, such as FAT, refuses the
// owner, and there the mount's options decide who has access.
constexpr mode_t private_file_mode = 0600;
constexpr mode_t private_directory_mode = 0700;

/// Creates the file, and then has `open_file` open it. Narrowing the mode afterwards would be too
/// late, since another user who had opened the file by then could read all that is written later.
IOStatus create_private_file(const std::string& path, const auto& open_file) {
  // An existing file must not be opened: closing it would release this process's lock on it.
  const int created =
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, private_file_mode);
  if (created >= 0) {
    ::fchmod(created, private_file_mode);  // The umask may have taken the owner's rights too.
    ::close(created);
    IOStatus opened = open_file();
    if (!opened.ok()) ::unlink(path.c_str());
    return opened;
  }
  if (errno == EEXIST) return open_file();
  // RocksDB most likely meets the same failure, and gives it the codes that its recovery expects.
  IOStatus opened = open_file();
  if (opened.ok()) ::chmod(path.c_str(), private_file_mode);
  return opened;
}

}  // namespace

IOStatus private_files::NewWritableFile(const std::string& path,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSWritableFile>* file,
                                        IODebugContext* debug) {
  return create_private_file(path,
                             [&] { return target()->NewWritableFile(path, options, file, debug); });
}

IOStatus private_files::ReopenWritableFile(const std::string& path,
                                           const rocksdb::FileOptions& options,
                                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                                           IODebugContext* debug) {
  return create_private_file(
      path, [&] { return target()->ReopenWritableFile(path, options, file, debug); });
}

IOStatus private_files::NewLogger(const std::string& path, const IOOptions& io,
                                  std::shared_ptr<rocksdb::Logger>* logger, IODebugContext* debug) {
  return create_private_file(path, [&] { return target()->NewLogger(path, io, logger, debug); });
}

IOStatus private_files::LockFile(const std::string& path, const IOOptions& io,
                                 rocksdb::FileLock** lock, IODebugContext* debug) {
  // A lock file must stay if locking fails, since whoever won the lock is using it.
  IOStatus locked;
  create_private_file(path, [&] {
    locked = target()->LockFile(path, io, lock, debug);
    return IOStatus::OK();
  }).PermitUncheckedError();
  return locked;
}

// Unlike a file's, a directory's mode is checked whenever something in it is opened.
IOStatus private_files::CreateDir(const std::string& path, const IOOptions& io,
                                  IODebugContext* debug) {
  IOStatus created = target()->CreateDir(path, io, debug);
  if (created.ok()) ::chmod(path.c_str(), private_directory_mode);
  return created;
}

IOStatus private_files::CreateDirIfMissing(const std::string& path, const IOOptions& io,
                                           IODebugContext* debug) {
  const bool was_missing = ::access(path.c_str(), F_OK) != 0;
  IOStatus created = target()->CreateDirIfMissing(path, io, debug);
  if (created.ok() && was_missing) ::chmod(path.c_str(), private_directory_mode);
  return created;
}

}  // namespace tablecast
