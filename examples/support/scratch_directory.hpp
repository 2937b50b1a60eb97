#pragma once

#include <filesystem>

namespace tablecast::examples {

/// A new, empty directory that is removed with this object.
class scratch_directory {
 public:
  explicit scratch_directory(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~scratch_directory();

  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tablecast::examples
