#pragma once

#include "catalog/catalog.hpp"
#include "catalog/store_directory.hpp"
#include "directory_guard.hpp"
#include "protocol/node_context.hpp"

#include <fmt/format.h>

#include <optional>
#include <string>

namespace tablecast {

/// The node's files, which only the host changes.
struct host_files {
  store_directory& directory;
  catalog& records;
  pool_context& resources;

  /// Where other nodes may have backups and pools put. Empty outside a cluster, where a listener
  /// checks the paths that its peers name.
  std::optional<directory_guard> allowed;

  /// Calls `check(const directory_guard&)` if there is one, and names this node in its refusal.
  void check_path(const std::string& node, auto check) const {
    if (!allowed) return;
    if (const error refusal = detail::capture<void>([&] { check(*allowed); }).error())
      throw exception(refusal.code(), fmt::format("node {}: {}", node, refusal.message()));
  }
};

}  // namespace tablecast
