#pragma once

#include "pool/range.hpp"
#include "pool/shared_log.hpp"

#include <cereal/types/set.hpp>

#include <algorithm>
#include <filesystem>
#include <set>

namespace tablecast {

/// The catalog's record of where a pool's replicas are, and which of them leads.
struct replica_set {
  /// The leader comes first. It is empty if the pool is lost.
  std::vector<std::string> nodes;
  /// Those of them that were not complete when the supervisor last looked.
  std::set<std::string> rebuilding{};
  /// Set between two leaders, until every node knows that the earlier one is none any more.
  bool is_vacant = false;
  /// Rises with each new leader.
  std::uint64_t epoch = 0;

  /// Empty while the pool has only one replica.
  log_address log{};
  /// The epoch in which `log` was chosen. The log starts from what that leader then has.
  std::uint64_t log_epoch = 0;

  std::string leader() const { return is_vacant ? "" : nodes.front(); }
  bool is_led_by(std::string_view node) const { return !is_vacant && nodes.front() == node; }
  bool contains(std::string_view node) const { return std::ranges::count(nodes, node) > 0; }
  bool is_lost() const { return nodes.empty(); }

  /// Whether it has no leader, and no replica that could become that.
  bool is_beyond_repair() const { return is_vacant && nodes.size() == rebuilding.size(); }

  void remove(const std::string& node) {
    is_vacant = is_vacant || is_led_by(node);
    std::erase(nodes, node);
    rebuilding.erase(node);
  }

  bool operator==(const replica_set&) const = default;
  void serialize(auto& archive) { archive(nodes, rebuilding, is_vacant, epoch, log, log_epoch); }
};

/// In a node's directory, the folder of its replicas of other nodes' pools.
inline constexpr std::string_view replicas_folder = "copies";

inline std::filesystem::path replica_directory(pool_id pool) {
  return std::filesystem::path(replicas_folder) / std::to_string(pool);
}

}  // namespace tablecast
