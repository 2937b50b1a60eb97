// Files that commands write. Failures are thrown.
#pragma once

#include "signal_cleanup.hpp"

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace tablecast::cli {

using file_ptr = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// In TMPDIR, and gone once it is closed.
file_ptr temporary_file();

void write_all(std::FILE& file, std::string_view bytes, const std::string& name);

/// A file that appears, or replaces another, only once it is whole. Until then it has no name, so
/// no signal can leave a part of it. On a file system that cannot do that, only SIGKILL can.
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
  void open_draft();
  void publish_draft();

  std::filesystem::path path_;
  std::filesystem::path draft_;                // Empty for a device or a pipe.
  std::optional<signal_cleanup> named_draft_;  // Set while a file may have that name.
  file_ptr file_{nullptr, std::fclose};
};

/// A token file holds a position to go on from. The token is empty if there is no such file yet.
std::string load_token(const std::string& file);
void save_token(const std::string& file, const std::string& token);

}  // namespace tablecast::cli
