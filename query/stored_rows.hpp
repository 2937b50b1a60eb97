#pragma once

// Rows by their stored keys, wherever their ranges are. Reads see rows of every kind, expired or
// not, and their failures are exceptions.

#include "range_scan.hpp"

#include <functional>
#include <optional>
#include <string>

namespace tablecast {

/// Gives the snapshot to read a place from. The calls that take a source instead take new ones.
using range_opener = std::function<range_scan(const range_place&)>;

/// Asks each range once.
std::vector<std::optional<std::string>> read_stored(data_source& store,
                                                    const std::vector<std::string>& keys);
std::optional<std::string> read_stored(const range_opener& open, const std::string& key);

/// Reads the row once no transaction holds a row of its partition.
std::optional<std::string> read_between_transactions(data_source& store, const std::string& key,
                                                     const wait_check& check_wanted);

/// Visits keys of one shard, each range from one snapshot. Returns false if `visit` did.
bool walk_shard(data_source& store, key_interval keys, direction order,
                const database::visitor& visit);
bool walk_shard(const range_opener& open, key_interval keys, direction order,
                const database::visitor& visit);

/// Visits a few milliseconds' worth of a table's rows, shard after shard, starting at `from`.
/// Returns where to go on, or nothing at the end. `visit` may return false to end the step early.
std::optional<std::string> walk_table_step(data_source& store, const std::string& from,
                                           const database::visitor& visit);

inline std::string first_key_of(table_id table) { return partition_start_key({table, 0}, ""); }

/// The stored key of a row of an index's table.
inline std::string derived_key(table_id index, const entity_key& row) {
  return row_key_of({index, 0}, row.partition_key, row.row_key);
}

}  // namespace tablecast
