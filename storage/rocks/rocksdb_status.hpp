#pragma once

#include <tablecast/result.hpp>

#include <fmt/format.h>
#include <rocksdb/status.h>

#include <filesystem>

namespace tablecast {

/// Throws `errc::corruption` or `errc::io_error` unless the status is good.
inline void check(const rocksdb::Status& status, std::string_view action,
                  const std::filesystem::path& directory) {
  if (status.ok()) return;
  if (status.IsCorruption()) {
    throw exception(errc::corruption, fmt::format("cannot {} {}: its log or files are damaged ({})",
                                                  action, directory.string(), status.ToString()));
  }
  throw exception(errc::io_error,
                  fmt::format("cannot {} {}: {}", action, directory.string(), status.ToString()));
}

}  // namespace tablecast
