#pragma once

// Creating and dropping tables. The calls block, and failures are exceptions.

#include <tablecast/layout.hpp>

#include "supervisor/node.hpp"

#include <string_view>

namespace tablecast {

/// Returns false, and ignores `layout`, if the table exists.
bool ensure_table(node& store, std::string_view name, const table_options& layout);

/// Call under `definitions`, with a record that has its id.
void create_table(node& store, table_record table, const table_options& layout);

/// Throws unless every node that has a range of the table answers, and has taken up the catalog.
void reach_holders(const node& store, table_id table);

/// With its indexes.
void drop_table(node& store, table_id id);

/// This node's two steps of that. Call under a reservation of the table, and `definitions`.
void withdraw_table(node& store, const served_table& table);
void erase_table_rows(node& store, table_id id);

/// Waits until nothing more is sent to the index. Another node may yet get a batch from before.
void stop_index(node& store, live_index& index);

/// Erases what is left of an index that no table has any more. Call without `definitions`.
void erase_index(node& store, const index_record& index);

/// Gives the key's suffix a shard, unless it has one by now.
shard_id add_shard(node& store, table_id table, std::string_view partition_key);

}  // namespace tablecast
