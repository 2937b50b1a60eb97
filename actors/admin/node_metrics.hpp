#pragma once

#include <tablecast/metrics.hpp>

namespace tablecast {

struct node;

/// Fills in this node's own tables and pools. It asks no other node, and reads no rows.
void add_node_metrics(const node& store, store_metrics& metrics);

}  // namespace tablecast
