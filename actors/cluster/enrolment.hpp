#pragma once

#include <tablecast/cluster.hpp>

#include "cluster/etcd.hpp"

#include <cstdint>

namespace tablecast::cluster {

/// What a directory knows of its place in a cluster.
struct enrolment {
  std::string name;
  /// The cluster's identity, which is the founder's token.
  std::uint64_t cluster = 0;
  bool is_founder = false;
};

/// Makes the directory a node, unless it is one. Call while nothing has it open. Throws on a
/// failure, which leaves an embedded store as it was.
enrolment enrol(const std::filesystem::path& directory, const node_options& place,
                const options& settings, etcd& coordinator);

}  // namespace tablecast::cluster
