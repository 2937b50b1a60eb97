#pragma once

#include "protocol/node_context.hpp"

namespace tablecast {

/// Erases from this node's pools the table's entries through that position.
future<void> trim_log(node_context context, range_map::table_ptr table, datetime through);

/// Erases those that nothing needs. The upkeep makes up for a failure, which is only logged.
future<void> trim_unneeded(node_context context, range_map::table_ptr table);

}  // namespace tablecast
