#pragma once

#include <tablecast/value.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tablecast {

struct backup_options {
  /// Once the new backup is whole, deletes those before this many whole ones. 0 keeps them all.
  std::uint32_t keep = 0;
};

struct backup_info {
  std::string name;  ///< Its time, such as "20250301T093000.250Z".
  datetime time;
  std::uint64_t bytes = 0;         ///< What restoring it writes.
  std::uint64_t copied_bytes = 0;  ///< What no earlier backup already had.
  std::vector<std::string> pools{};
  std::vector<std::string> nodes{};  ///< Empty outside a cluster.
};

struct restore_options {
  /// By default, the latest.
  std::string backup{};

  /// Restores only this node's pools, as a node of a new cluster. By default all pools go into one
  /// embedded store.
  std::string node{};

  /// By the pools' names. The others go into the store's directory, wherever they were.
  std::map<std::string, std::filesystem::path> pool_directories{};
};

/// What `admin::check` looked at, and what it found.
struct check_report {
  std::uint64_t tables = 0;
  std::uint64_t ranges = 0;
  std::uint64_t entities = 0;
  std::uint64_t indexes = 0;  ///< With the views.

  /// Each says what is wrong and where. Of many alike, only the first few are listed.
  std::vector<std::string> faults{};
};

/// What becomes of the ranges that no other node has, when a node is removed.
struct removal_options {
  /// They are left empty.
  bool accept_loss = false;
  /// They get their entities from this directory of backups, on the supervisor's node.
  std::filesystem::path restore_from{};
  std::string backup{};  ///< By default, the latest.
};

}  // namespace tablecast
