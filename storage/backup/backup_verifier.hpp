#pragma once

#include <tablecast/result.hpp>

#include "backup/backup_metadata.hpp"

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace tablecast {

/// Checks the stored files of backups, and reads each only once however many backups share it. It
/// changes nothing. Not thread-safe.
class backup_verifier {
 public:
  /// Once `cancel` is true, the calls throw `errc::closed`.
  explicit backup_verifier(const std::atomic<bool>* cancel = nullptr) : cancel_(cancel) {}

  /// The first reason for which this backup of a pool would not restore, if there is one. It knows
  /// only the backups that the pool had at the first call.
  error verify(const std::filesystem::path& backups, const std::string& name);

  /// The file's CRC-32C. Fails if the file cannot be read, or is a table with a damaged block.
  const result<std::uint32_t>& checksum(const std::filesystem::path& file);

  /// For a file that was replaced.
  void forget(const std::filesystem::path& file) { checksums_.erase(file); }

  /// Hands the file to `take` in pieces. Failures are exceptions.
  void read(const std::filesystem::path& file,
            const std::function<void(std::string_view)>& take) const;

  bool is_cancelled() const { return cancel_ != nullptr && *cancel_; }
  void check_not_cancelled() const;

 private:
  std::uint32_t compute_checksum(const std::filesystem::path& file) const;

  const std::atomic<bool>* cancel_;
  std::map<std::filesystem::path, result<std::uint32_t>> checksums_;
  std::map<std::filesystem::path, std::vector<backup_metadata>> metadata_;
};

/// Checks each block of a table file, and returns the RocksDB session that wrote it. Throws
/// `errc::corruption` or `io_error`.
std::string verify_table_file(const std::filesystem::path& file);

}  // namespace tablecast
