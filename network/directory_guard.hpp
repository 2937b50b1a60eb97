#pragma once

#include <tablecast/layout.hpp>

#include <filesystem>
#include <vector>

namespace tablecast {

/// Keeps the paths that peers name under the directories that the server was given, whatever
/// symbolic links they pass through. The checks throw `errc::forbidden`. Thread-safe.
class directory_guard {
 public:
  /// Throws `errc::invalid_argument`. The directories need not exist yet.
  explicit directory_guard(const std::vector<std::filesystem::path>& allowed = {});

  /// A relative path starts at the working directory.
  void check_backup(const std::filesystem::path& directory) const;

  /// A relative path starts at the store's directory, under which every pool is allowed.
  void check_pool(const pool_options& pool, const std::filesystem::path& store_directory) const;

 private:
  void check(const std::filesystem::path& named, const std::filesystem::path& whole) const;

  std::vector<std::filesystem::path> allowed_;
};

}  // namespace tablecast
