#include "file_handle.hpp"

#include <tablecast/result.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>

namespace tablecast {
namespace {

/// As a path, s3://bucket is the local folder "s3:", and what is put there only seems to be safe.
void check_not_url_scheme(std::string_view folder) {
  if (!folder.ends_with(':')) return;
  throw exception(
      errc::invalid_argument,
      fmt::format("{}//... looks like a URL, but a directory on this machine is needed; "
                  "a server is reached by connecting to tcp://HOST:PORT",
                  folder));
}

}  // namespace

file_handle::file_handle(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw_io_error("open", path_);
}

file_handle::~file_handle() {
  ::flock(descriptor_, LOCK_UN);  // A forked child may still share the descriptor.
  ::close(descriptor_);
}

bool file_handle::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_io_error("lock", path_);
  return false;
}

void file_handle::sync() {
  if (::fsync(descriptor_) != 0) throw_io_error("sync", path_);
}

void create_directories_durably(const std::filesystem::path& path) {
  std::filesystem::path reached;
  for (const auto& part : absolute(path)) {
    if (!exists(reached / part)) {
      check_not_url_scheme(part.string());
      if (create_directory(reached / part)) file_handle(reached).sync();
    }
    reached /= part;
  }
}

// Nodes that share a directory may write the same file at once, so each has a draft of its own.
void write_file_durably(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path draft =
      path.string() + ".draft" + std::to_string(std::random_device()());
  if (!(std::ofstream(draft, std::ios::binary) << bytes << std::flush))
    throw_io_error("write", draft);
  file_handle(draft).sync();
  rename(draft, path);
  file_handle(absolute(path).parent_path()).sync();
}

std::optional<std::string> first_file_in(const std::filesystem::path& directory) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    if (entry.path().filename() != "lost+found") return entry.path().filename().string();
  }
  return std::nullopt;
}

void throw_io_error(std::string_view action, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  throw exception(errc::io_error, fmt::format("cannot {} {}: {}", action, path.string(), reason));
}

}  // namespace tablecast
