// Making what a node serves agree with its copy of the catalog. Each may be repeated at any time.
// They block, and failures are exceptions.
#pragma once

#include "supervisor/node.hpp"

namespace tablecast::cluster {

/// Pools, lookup maps, tables, their shards and their rules. Calls must not overlap.
void adopt_definitions(node& store);

/// Takes each index to where the catalog has it. Call under `definitions`, while none is followed.
void adopt_progress(node& store);

}  // namespace tablecast::cluster
