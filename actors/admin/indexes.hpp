#pragma once

// Changing what follows a table, or applies to its writes. <tablecast/table_rules.hpp> has the
// contracts. The calls block, and failures are exceptions.

#include "supervisor/node.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

namespace tablecast {

/// Puts the changed table on the map. Afterwards every write has either ended, or follows its
/// rules. Call under a reservation of the table, and `definitions`.
void serve_under_new_rules(node& store, const range_map::table_ptr& table);

/// Starts the backfill. If there is an index of that name, returns null, or throws
/// `errc::already_exists` if its definition differs.
std::shared_ptr<live_index> add_index(node& store, std::string_view table, index_record index);

void drop_index(node& store, table_id table, table_id index);

/// Replaces the index with a new, empty one, and starts its backfill.
std::shared_ptr<live_index> rebuild_index(node& store, table_id table, table_id index);

/// Call once a dropped local index's rows have been erased.
void forget_dropped_index(node& store, table_id table, table_id index);

void set_feed(node& store, std::string_view table,
              std::optional<std::chrono::milliseconds> retention);
void set_expiry(node& store, std::string_view table, const expiry_rule& rule);

/// Throws `errc::in_use` if a table that uses the lookup map has an index that may not copy from a
/// reserved pool. Call before the map comes to name one.
void check_indexes_respect_reservation(const node& store, std::string_view map);

}  // namespace tablecast
