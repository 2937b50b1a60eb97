#pragma once

#include <tablecast/cluster.hpp>

#include "cluster/etcd.hpp"
#include "seat_record.hpp"

namespace tablecast::cluster {

/// Makes the directory a node, unless it is one. Call while nothing has it open. Throws on a
/// failure, which leaves an embedded store as it was.
seat_record enrol(const std::filesystem::path& directory, const node_options& place,
                  const options& settings, etcd& coordinator);

}  // namespace tablecast::cluster
