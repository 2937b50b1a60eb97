#include "rocks/file_handle.hpp"

#include <tablecast/result.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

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

bool file_handle::try_lock(bool is_shared) {
  if (::flock(descriptor_, (is_shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) return true;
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
      if (::mkdir((reached / part).c_str(), S_IRWXU) != 0 && errno != EEXIST)
        throw_io_error("create", reached / part);
      file_handle(reached).sync();
    }
    reached /= part;
  }
}

void write_private_file(const std::filesystem::path& path, std::string_view bytes) {
  const int descriptor =
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) throw_io_error("write", path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(::fdopen(descriptor, "w"),
                                                             std::fclose);
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0 || ::fsync(::fileno(file.get())) != 0)
    throw_io_error("write", path);
}

// Nodes that share a directory may write the same file at once, so each has a draft of its own.
void write_file_durably(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path draft =
      path.string() + ".draft" + std::to_string(std::random_device()());
  const auto written = detail::capture<void>([&] { write_private_file(draft, bytes); });
  if (std::error_code ignored; !written) remove(draft, ignored);
  written.value();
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
  const errc code = errno == ENOSPC ? errc::disk_full : errc::io_error;
  const std::string reason = std::generic_category().message(errno);
  throw exception(code, fmt::format("cannot {} {}: {}", action, path.string(), reason));
}

}  // namespace tablecast
