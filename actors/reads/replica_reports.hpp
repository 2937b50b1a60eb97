#pragma once

#include <tablecast/status.hpp>

#include "protocol/node_context.hpp"

namespace tablecast {

/// Every replica of a cluster, by pool, with each leader first. It asks the nodes, and blocks.
std::vector<copy_info> report_copies(const node_context& context);

/// What this node can tell by itself of pools that are short of replicas.
std::vector<problem> find_replica_problems(const node_context& context);

}  // namespace tablecast
