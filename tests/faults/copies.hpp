#pragma once

// What a user can see of a cluster's replication.

#include <tablecast/tablecast.hpp>

namespace tablecast::testing {

/// Whether each pool has a leader and as many whole copies as are wanted, and no others.
bool has_sound_copies(const store& db);

/// Throws a `breach`, which says how they stand, unless they become so.
void await_sound_copies(const store& db);

/// Waits out any other fault. Throws a `breach` if a range is lost with the node.
void remove_lost_node(const store& db, const std::string& node);

inline constexpr std::string_view probe_table = "probes";

/// It has a range for each of the pools, which starts at that one's name. They may move.
void create_probe_table(const store& db, const std::vector<std::string>& pools);

/// Inserts a new entity in that partition of the table, and reads it.
error probe(const store& db, const std::string& partition);

}  // namespace tablecast::testing
