#pragma once

// The first ranges of a table, or of a shard. The calls block, and failures are exceptions.

#include "supervisor/node.hpp"

#include <vector>

namespace tablecast {

/// Call before the catalog has a ready table with these shards. An embedded store writes the
/// descriptors at once. In a cluster the catalog notes them, and each node claims its own when it
/// learns of the shards, so that a supervisor that fails in between leaves none behind.
void record_births(node& store, const std::vector<placed_range>& ranges);

/// Serves this node's ranges in the table's shards from `first_shard` on, and puts the table on the
/// map. Call under `definitions`.
void serve_shards(node& store, const range_map::table_ptr& table, std::uint32_t first_shard);

}  // namespace tablecast
