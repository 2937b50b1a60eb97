#pragma once

#include <tablecast/cluster.hpp>

#include "supervisor/node.hpp"

namespace tablecast::cluster {

/// As `open_node`, with a say over the disk and the clock. Throws on a failure.
cluster_node join(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, const surroundings& world);

}  // namespace tablecast::cluster
