#pragma once

#include <tablecast/cluster.hpp>

#include "catalog/node_identity.hpp"
#include "environment.hpp"
#include "etcd.hpp"

namespace tablecast::cluster {

/// Makes the directory a node, unless it is one. Call while nothing has it open. Throws on a
/// failure, which leaves an embedded store as it was.
node_identity enrol(const std::filesystem::path& directory, const node_options& place,
                    const options& settings, etcd& client, const environment& world = {});

}  // namespace tablecast::cluster
