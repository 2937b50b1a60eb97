#pragma once

#include "pool/pool.hpp"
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

  /// Returns the changes that erase the record and the move's rows in that pool.
  effects erase(pool_id home, const move_record& move) {
    effects changes{{{column::rows, move.range.span.extent().keys()}}, {}};
    erase_move(changes, move);
    forget(home, move);
    return changes;
  }

  void forget(pool_id home, const move_record& move) {
    std::erase_if(entries, [&](const entry& each) { return is(each, home, move); });
  }

  std::vector<entry> entries;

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
