#pragma once

#include <tablecast/result.hpp>

#include <fmt/format.h>
#include <rocksdb/status.h>

#include <filesystem>

namespace tablecast {

/// What `shortage_guard` reports when it gives up. Only the text passes through RocksDB unchanged.
inline constexpr const char* out_of_space = "the disk is full, and the reserve is used up";

inline bool is_lack_of_space(const rocksdb::Status& status) {
  return !status.ok() && status.ToString().find(out_of_space) != std::string::npos;
}

/// Throws `errc::corruption`, `errc::disk_full` or `errc::io_error` unless the status is good.
inline void check(const rocksdb::Status& status, std::string_view action,
                  const std::filesystem::path& place) {
  if (status.ok()) return;
  const std::string failed = fmt::format("cannot {} {}", action, place.string());
  if (status.IsCorruption()) {
    throw exception(errc::corruption, fmt::format("{}: its log or files are damaged ({})", failed,
                                                  status.ToString()));
  }
  if (is_lack_of_space(status)) {
    throw exception(errc::disk_full, failed +
                                         ": its disk is full, and the store's reserve is used up; "
                                         "free some space there");
  }
  throw exception(errc::io_error, fmt::format("{}: {}", failed, status.ToString()));
}

}  // namespace tablecast
