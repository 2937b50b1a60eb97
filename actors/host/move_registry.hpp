#pragma once

#include "pool/change_log.hpp"
#include "system/range_locks.hpp"

#include <algorithm>
#include <vector>

namespace tablecast {

/// The records of moves in this node's pools, as they are once the pools have written all that they
/// owe.
struct move_registry {
  struct entry {
    pool_id home = 0;
    move_record record;
  };

  bool contains(pool_id home, const move_record& move) const {
    return std::ranges::any_of(entries, [&](const entry& each) { return is(each, home, move); });
  }

  void add(pool_id home, const move_record& move) {
    entries.push_back({home, move});
    added.notify_all();
  }

  /// Returns the changes that erase the record and the move's rows and intents in that pool.
  effects erase(pool_id home, const move_record& move) {
    const region keys = move.range.span.extent();
    effects changes{{{column::rows, keys.keys()}, {column::system, intent::keys_in(keys)}}, {}};
    erase_move(changes, move);
    forget(home, move);
    return changes;
  }

  /// Returns the changes that erase all that the pool has of a table.
  effects erase_table(pool_id home, table_id table) {
    effects erasure = erasure_of(region::of_table(table));
    erasure.erasures.push_back({column::log, change_log::keys_of(table)});
    erase_initial_range_mark(erasure, table);
    for (const auto& [pool, move] : std::vector(entries)) {
      if (pool == home && move.range.span.shard.table == table) erasure.append(erase(pool, move));
    }
    return erasure;
  }

  void forget_pool(pool_id home) {
    std::erase_if(entries, [&](const entry& each) { return each.home == home; });
  }

  void forget(pool_id home, const move_record& move) {
    std::erase_if(entries, [&](const entry& each) { return is(each, home, move); });
  }

  std::vector<entry> entries;
  notifier added;

  /// No range may come to this node while work on a pool that it has given up is still ending.
  std::size_t pools_resigning = 0;

  /// For whatever changes a range on this node: a split, a merge, a move away, or new rules.
  range_locks departures;

  /// For the steps of a move's target. Whoever needs both takes `departures` first.
  range_locks arrivals;

 private:
  static bool is(const entry& each, pool_id home, const move_record& move) {
    return each.home == home && each.record.is_same_move(move);
  }
};

}  // namespace tablecast
