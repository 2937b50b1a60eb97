#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast {

/// An open file or directory, for the locking and syncing that <filesystem> lacks.
class file_handle {
 public:
  explicit file_handle(std::filesystem::path path);
  ~file_handle();

  file_handle(const file_handle&) = delete;
  file_handle& operator=(const file_handle&) = delete;

  /// False if another handle, in any process, holds the lock, unless both share it. Closing or
  /// dying releases it.
  bool try_lock(bool is_shared = false);

  void sync();

 private:
  std::filesystem::path path_;
  int descriptor_;
};

/// Makes the directory and its missing parents, private to their owner, in a way that survives a
/// power cut. Refuses what looks like a URL.
void create_directories_durably(const std::filesystem::path& path);

/// Writes and syncs a file that only its owner can read.
void write_private_file(const std::filesystem::path& path, std::string_view bytes);

/// As that, but after a crash the file is whole, or as it was.
void write_file_durably(const std::filesystem::path& path, std::string_view bytes);

/// The name of something in the directory, not counting the lost+found of a fresh disk.
std::optional<std::string> first_file_in(const std::filesystem::path& directory);

/// Throws `errc::io_error` or `disk_full` with the reason in `errno`.
[[noreturn]] void throw_io_error(std::string_view action, const std::filesystem::path& path);

}  // namespace tablecast
