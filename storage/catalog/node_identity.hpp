#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

/// What a store's directory knows of its place in a cluster.
struct node_identity {
  /// The catalog's note that holds it. An embedded store has none.
  static constexpr std::string_view note = "seat";

  std::string name{};
  std::uint64_t cluster = 0;  ///< The cluster's identity.
  bool is_founder = false;    ///< Whether it may give etcd its own catalog.
  bool is_known_to_etcd = true;
  /// Lets the directory recognise what it has claimed in etcd. It has a note of its own.
  std::string token{};

  void serialize(auto& archive) { archive(name, cluster, is_founder, is_known_to_etcd); }
};

}  // namespace tablecast
