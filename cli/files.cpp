#include "files.hpp"

#include "console.hpp"

#include <unistd.h>

#include <system_error>

namespace tablecast::cli {
namespace {

[[noreturn]] void throw_cannot_write(const std::string& name) {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + name);
}

}  // namespace

file_ptr temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "tablecast-XXXXXX";
  file_ptr file(fdopen(mkstemp(path.data()), "w+b"), std::fclose);
  if (!file) throw_cannot_write("a file in TMPDIR");
  std::filesystem::remove(path);
  return file;
}

void write_all(std::FILE& file, std::string_view bytes, const std::string& name) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), &file) != bytes.size()) throw_cannot_write(name);
}

output_file::output_file(const std::string& path) : path_(path) {
  if (path == "-") return;
  if (!exists(path_) || is_regular_file(path_)) {
    path_ = weakly_canonical(path_);
    draft_ = path_.string() + ".part" + std::to_string(getpid());
  }
  file_.reset(std::fopen((draft_.empty() ? path_ : draft_).c_str(), "wb"));
  if (!file_) throw_cannot_write(path);
  if (!draft_.empty() && exists(path_)) permissions(draft_, status(path_).permissions());
}

output_file::~output_file() {
  std::error_code ignored;
  if (!draft_.empty()) remove(draft_, ignored);
}

void output_file::write(std::string_view bytes) {
  file_ ? write_all(*file_, bytes, path_) : print(bytes);
}

void output_file::finish() {
  if (!file_) return flush_output();
  if (std::fflush(file_.get()) != 0) throw_cannot_write(path_);
  if (draft_.empty()) return;
  if (fsync(fileno(file_.get())) != 0) throw_cannot_write(path_);
  rename(draft_, path_);
}

}  // namespace tablecast::cli
