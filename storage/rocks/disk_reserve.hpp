#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>

namespace tablecast {

/// A file in a database's directory that only takes up space. When the disk is full, the database
/// takes the space back to delete, compact, back up and reopen. Thread-safe.
class disk_reserve {
 public:
  static constexpr std::string_view file_name = "RESERVE";
  static constexpr std::uint64_t bytes_min = 1 << 20;

  explicit disk_reserve(const std::filesystem::path& directory);

  /// Grows or shrinks towards `wanted`, and takes at most `available` more bytes from the disk.
  /// Returns the bytes that are still missing afterwards.
  std::uint64_t resize(std::uint64_t wanted, std::uint64_t available);

  /// Gives up to that many bytes to the disk, and keeps at least `kept`. False if it gave none.
  bool release(std::uint64_t bytes, std::uint64_t kept);

  /// Takes back up to that many of the bytes that were released.
  void refill(std::uint64_t available);

 private:
  void grow_to(std::uint64_t bytes);
  void shrink_to(std::uint64_t bytes);

  const std::filesystem::path path_;
  std::mutex mutex_;
  std::uint64_t held_ = 0;
  std::uint64_t released_ = 0;
};

}  // namespace tablecast
