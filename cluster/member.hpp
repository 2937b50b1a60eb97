#pragma once

#include <tablecast/cluster.hpp>

#include "environment.hpp"
#include "etcd.hpp"

#include <filesystem>
#include <memory>

namespace tablecast::cluster {

/// As `open_node`, with a say over the outside world. Without `agreed`, it connects to the etcd
/// that `place` names. Throws on a failure.
cluster_node join(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, const environment& world,
                  std::shared_ptr<etcd> agreed = nullptr);

}  // namespace tablecast::cluster
