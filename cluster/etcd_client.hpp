#pragma once

#include <tablecast/cluster.hpp>

#include "etcd.hpp"

#include <memory>

namespace tablecast::cluster {

/// Makes a client of etcd's gRPC API, for the keys under the node's prefix. It sends nothing
/// until the first call. Throws `errc::invalid_argument` if a URL or a file cannot be used.
///
/// Each request has 4 s. A call may need several: a write first finds a member that works, if there
/// is more than one, and a call that etcd refuses for want of a token is repeated after a login.
/// A repeatable transaction has 1.5 s in all. A member that has no leader refuses it at once, so
/// pause before repeating it.
std::unique_ptr<etcd> connect_to_etcd(const node_options& settings);

}  // namespace tablecast::cluster
