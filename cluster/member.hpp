#pragma once

#include <tablecast/cluster.hpp>

#include "environment.hpp"
#include "etcd_log_store.hpp"

#include <filesystem>
#include <memory>

namespace tablecast::cluster {

/// As `open_node`, with a say over the outside world. Without `connect`, it uses the real etcd.
/// Throws on a failure.
cluster_node join(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, const environment& world,
                  etcd_connector connect = nullptr);

}  // namespace tablecast::cluster
