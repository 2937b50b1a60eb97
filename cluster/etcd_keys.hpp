// What a cluster keeps in etcd, under its prefix. docs/format.md describes the values.
#pragma once

#include "catalog/node_identity.hpp"
#include "etcd.hpp"
#include "wire.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <optional>
#include <string>
#include <vector>

namespace tablecast::cluster {

namespace keys {
inline const std::string identity = "cluster";
inline const std::string version = "version";
inline const std::string catalog = "catalog/";
/// It takes the place of the version while the whole catalog is being written.
inline const std::string replacement = "replacement";

/// It lasts as long as its holder's lease.
inline const std::string supervisor = "supervisor";
inline const std::string term = "term";

/// Followed by a log's id.
inline const std::string logs = "log/";

// These are followed by a node's name.
inline const std::string live_nodes = "live/";
inline const std::string incarnations = "incarnation/";
inline const std::string format_1_ranges = "map/";
/// It holds the node's token, and keeps other directories from taking its name.
inline std::string member(const std::string& node) {
  return "member/" + boost::to_lower_copy(node, std::locale::classic());
}

}  // namespace keys

/// The value that a get of one key has found.
inline std::optional<std::string> value_in(const std::vector<etcd::entry>& found) {
  return found.empty() ? std::nullopt : std::optional(found.front().value);
}

/// That the key has this value, or is absent if there is none.
inline etcd::condition has_value(const std::string& key, const std::optional<std::string>& value) {
  return value ? etcd::condition{key, *value} : etcd::condition{key};
}

inline etcd::condition is_cluster_of(const node_identity& node) {
  return {keys::identity, encode(node.cluster)};
}

/// Throws unless a get of the identity has found this node's cluster.
inline void check_cluster(const std::vector<etcd::entry>& found, const node_identity& node) {
  if (found.empty())
    throw exception(errc::unavailable, "etcd has lost the cluster; see 'cluster refound'");
  if (found.front().value == encode(node.cluster)) return;
  throw exception(errc::invalid_argument,
                  fmt::format("etcd has another cluster than that of node {}", node.name));
}

}  // namespace tablecast::cluster
