#include "files.hpp"

#include "console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

namespace tablecast::cli {
namespace {

[[noreturn]] void throw_cannot_write(const std::string& name) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + name);
}

/// Null if the file system has no unnamed files, or cannot be written.
file_ptr open_unnamed(const std::filesystem::path& directory, mode_t mode) {
  const int descriptor = open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  return {descriptor < 0 ? nullptr : fdopen(descriptor, "w+b"), std::fclose};
}

std::string path_in_proc(std::FILE& file) {
  return "/proc/self/fd/" + std::to_string(fileno(&file));
}

bool give_name(std::FILE& unnamed, const std::filesystem::path& name) {
  return linkat(AT_FDCWD, path_in_proc(unnamed).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

file_ptr temporary_file() {
  const std::filesystem::path directory = std::filesystem::temp_directory_path();
  if (file_ptr unnamed = open_unnamed(directory, 0600)) return unnamed;
  std::string path = directory / "tablecast-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw_cannot_write("a file in TMPDIR");
  std::filesystem::remove(path);
  file_ptr file(fdopen(descriptor, "w+b"), std::fclose);
  if (!file) throw_cannot_write("a file in TMPDIR");
  return file;
}

void write_all(std::FILE& file, std::string_view bytes, const std::string& name) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), &file) != bytes.size()) throw_cannot_write(name);
}

output_file::output_file(const std::string& path) : path_(path) {
  if (path == "-") return;
  if (!exists(path_) || is_regular_file(path_)) {
    open_draft();
  } else {
    file_.reset(std::fopen(path_.c_str(), "wbe"));
  }
  if (!file_) throw_cannot_write(path);
}

void output_file::open_draft() {
  path_ = weakly_canonical(absolute(path_));
  draft_ = path_.string() + ".part" + std::to_string(getpid());
  file_ = open_unnamed(path_.parent_path(), 0666);
  // Without /proc, an unnamed file could never be given its name.
  if (!file_ || access(path_in_proc(*file_).c_str(), F_OK) != 0) {
    file_.reset();
    named_draft_.emplace(draft_);
    file_.reset(std::fopen(draft_.c_str(), "wbe"));
  }
  struct stat replaced{};
  if (!file_ || stat(path_.c_str(), &replaced) != 0) return;
  if (fchmod(fileno(file_.get()), replaced.st_mode & ALLPERMS) == 0) return;
  const int cause = errno;
  if (named_draft_) unlink(draft_.c_str());
  throw std::system_error(cause, std::generic_category(),
                          "cannot keep the mode of " + path_.string());
}

output_file::~output_file() {
  std::error_code failure;
  if (named_draft_) remove(draft_, failure);
  if (failure) report("note: cannot delete " + draft_.string() + ": " + failure.message());
}

void output_file::write(std::string_view bytes) {
  file_ ? write_all(*file_, bytes, path_) : print(bytes);
}

void output_file::finish() {
  if (!file_) return flush_output();
  if (std::fflush(file_.get()) != 0) throw_cannot_write(path_);
  if (draft_.empty()) return;
  if (fsync(fileno(file_.get())) != 0) throw_cannot_write(path_);
  publish_draft();
}

void output_file::publish_draft() {
  if (!named_draft_) {
    if (give_name(*file_, path_)) return;
    if (errno != EEXIST) throw_cannot_write(path_);
    // Only a rename can replace a file in one step, so the whole draft has a name for a moment.
    named_draft_.emplace(draft_);
    remove(draft_);
    if (!give_name(*file_, draft_)) throw_cannot_write(path_);
  }
  rename(draft_, path_);
  named_draft_.reset();
}

std::string load_token(const std::string& file) {
  if (!std::filesystem::exists(file)) return {};
  std::string token;
  // Starting afresh instead could skip changes, with --from-now.
  if (!(std::ifstream(file) >> token)) throw std::runtime_error("cannot read a token from " + file);
  return token;
}

void save_token(const std::string& file, const std::string& token) {
  output_file out(file);
  out.write(token + '\n');
  out.finish();
}

}  // namespace tablecast::cli
