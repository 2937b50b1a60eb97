#pragma once

// Changing a table's indexes, views and change feed. <tablecast/table_rules.hpp> has the
// contracts. The calls block, and failures are exceptions.

#include "supervisor/node.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

namespace tablecast {

enum class if_exists : std::uint8_t {
  keep,    ///< As `ensure_index` does.
  refuse,  ///< With `errc::already_exists`.
};

/// Starts the backfill. Returns null if it has kept an index that was there.
std::shared_ptr<live_index> add_index(node& store, std::string_view table, index_record index,
                                      if_exists then);

void drop_index(node& store, table_id table, table_id index);

/// Replaces the index with a new, empty one, and starts its backfill.
std::shared_ptr<live_index> rebuild_index(node& store, table_id table, table_id index);

/// Call once a dropped local index's rows have been erased.
void forget_dropped_index(node& store, table_id table, table_id index);

void set_feed(node& store, std::string_view table,
              std::optional<std::chrono::milliseconds> retention);

/// Throws `errc::in_use` if a table that uses the lookup map has an index that may not copy from a
/// reserved pool. Call before the map comes to name one.
void check_indexes_respect_reservation(const node& store, std::string_view map);

}  // namespace tablecast
