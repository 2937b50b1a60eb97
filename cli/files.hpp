// Files that commands write. Failures are thrown.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace tablecast::cli {

using file_ptr = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// In TMPDIR, and gone once it is closed.
file_ptr temporary_file();

void write_all(std::FILE& file, std::string_view bytes, const std::string& name);

/// A file that appears, or replaces another, only once it is whole.
class output_file {
 public:
  /// "-" is standard output.
  explicit output_file(const std::string& path);
  ~output_file();

  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;

  void write(std::string_view bytes);
  void finish();

 private:
  std::filesystem::path path_;
  std::filesystem::path draft_;  // Empty for a device or a pipe.
  file_ptr file_{nullptr, std::fclose};
};

}  // namespace tablecast::cli
