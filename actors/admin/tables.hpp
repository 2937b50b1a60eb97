#pragma once

// Creating and dropping tables. The calls block, and failures are exceptions.

#include <tablecast/layout.hpp>

#include "supervisor/node.hpp"

#include <string_view>

namespace tablecast {

/// Returns false, and ignores `layout`, if the table exists.
bool ensure_table(node& store, std::string_view name, const table_options& layout);

void drop_table(node& store, std::string_view name);

/// Gives the key's suffix a shard, unless it has one by now.
shard_id add_shard(node& store, table_id table, std::string_view partition_key);

}  // namespace tablecast
