#pragma once

#include <tablecast/cluster.hpp>

#include "etcd.hpp"
#include "pool/shared_log.hpp"

#include <functional>
#include <memory>

namespace tablecast::cluster {

using etcd_connector = std::function<std::shared_ptr<etcd>(const node_options&)>;

/// The logs in the cluster's own etcd, and in any other that a pool names. All are reached with the
/// node's prefix, certificate and credentials.
std::shared_ptr<log_store> make_etcd_log_store(node_options place, etcd_connector connect);

}  // namespace tablecast::cluster
