#pragma once

#include <tablecast/options.hpp>

#include "rocks/database.hpp"
#include "rocks/file_handle.hpp"

#include <filesystem>

namespace tablecast {

/// A store's directory, held for as long as this lives. Only read-only openers can share it.
class store_directory {
 public:
  static constexpr int format_version = 2;

  /// Throws unless the directory holds a store of this format or an earlier one, or may become one.
  store_directory(const std::filesystem::path& path, const options& settings);

  /// For a new store in memory, which holds no directory.
  store_directory() : path_("(memory)"), mode_(open_mode::create_if_missing) {}

  /// `create_if_missing` until `mark_created` has been called on the directory.
  open_mode mode() const { return mode_; }

  /// Call once the catalog and the first pool are on disk.
  void mark_created();

  /// Call once the store has opened. Releases of an earlier format refuse it from then on.
  void mark_upgraded();

  /// For a directory that has been given a catalog and pools in another way.
  static void mark_as_store(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }

 private:
  int stored_format() const;
  void begin_creation();

  std::filesystem::path path_;
  std::optional<file_handle> handle_;
  open_mode mode_ = open_mode::existing;
  bool needs_upgrade_ = false;
};

}  // namespace tablecast
