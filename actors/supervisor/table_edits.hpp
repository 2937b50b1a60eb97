#pragma once

// Changes to the definitions of tables, indexes and lookup maps. Each adds to an edit of the
// catalog, or throws to refuse.

#include "catalog/edit.hpp"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// Tells whether a node is up, so that new ranges can start on those that are.
using liveness = std::function<bool(const std::string& node)>;

/// The record has its id.
void add_table(catalog_edit& edit, table_record table, const table_options& layout,
               const liveness& is_up);

/// Gives the key's suffix a shard, which takes no writes yet.
void add_pending_shard(catalog_edit& edit, table_record table, std::string_view partition_key,
                       const liveness& is_up);

/// Where the followers of a table's log start, and when.
struct starting_point {
  datetime position;
  datetime time;
};

/// Adds the index to `table`, which is yet to be put, with a table for its rows. Returns its id.
table_id add_index(catalog_edit& edit, table_record& table, index_record index,
                   const starting_point& start, const liveness& is_up);

/// Takes the index out of `table`, and returns it. A local one stays there as dropped, until its
/// rows have been erased.
index_record remove_index(catalog_edit& edit, table_record& table, table_id id,
                          const starting_point& start);

/// Puts a replacement in the place of the index with its name. False if `id` is none.
bool promote_replacement(catalog_edit& edit, table_record& table, table_id id,
                         const starting_point& start);

/// Throws `errc::invalid_argument` or `limit_reached` unless the table may have the index too.
void check_new_index(const catalog_snapshot& catalog, const table_record& table,
                     const index_record& index);

/// Throws `errc::in_use` if a table that uses the lookup map has an index that may not copy from a
/// reserved pool. Call before the map comes to name one.
void check_indexes_respect_reservation(const catalog_snapshot& catalog, std::string_view map);

/// Creates the map if it is absent. An entry with no key sets the default. Returns the map's name
/// as it was first spelt.
std::string edit_lookup_map(catalog_edit& edit, std::string_view name,
                            std::vector<lookup_entry> entries);

}  // namespace tablecast
