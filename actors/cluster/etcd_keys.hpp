// What a cluster keeps in etcd, under its prefix. docs/format.md describes the values.
#pragma once

#include "wire.hpp"

#include <cstdint>
#include <string>

namespace tablecast::cluster {

namespace keys {
inline const std::string identity = "cluster";
inline const std::string version = "version";
inline const std::string catalog = "catalog/";
// These three are followed by a node's name.
inline const std::string members = "member/";
inline const std::string cards = "map/";
inline const std::string live_nodes = "live/";
/// It lasts as long as its holder's lease, and its revision of creation is the term.
inline const std::string supervisor = "supervisor";
}  // namespace keys

/// How far the shared catalog has come.
struct catalog_version {
  std::uint64_t sequence = 0;     ///< One more with each change.
  std::uint64_t definitions = 0;  ///< The sequence of the last change that was not incidental.
  datetime clock{};               ///< The supervisor's, which whoever copies the change skips past.
};

void serialize(auto& archive, catalog_version& version) {
  archive(version.sequence, version.definitions, version.clock);
}

}  // namespace tablecast::cluster
