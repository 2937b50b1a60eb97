#pragma once

// Splitting, merging and moving ranges. The calls block, and failures are exceptions.

#include "supervisor/node.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// Neighbouring ranges of one shard, which nobody else can change while this lives.
struct claim {
  reservations::handle reserved;
  range_map::table_ptr table;
  std::vector<hosted_range> ranges;

  range_span span() const {
    return {ranges.front().span().shard, ranges.front().span().start, ranges.back().span().end};
  }
};

/// Empty if, by its turn, the span no longer starts and ends where ranges do.
std::optional<claim> claim_span(node& store, const range_span& span, patience when_taken);

/// Whether the lookup maps let the span, which starts with a whole range, be one range on `home`.
bool may_hold(const node& store, const table_record& table, const range_span& span, pool_id home);

/// Whether a move in a cluster gave way to a change of its table, or of its target pool.
inline bool is_overtaken(const error& failure) {
  return failure == errc::moved || failure == errc::in_use;
}

/// `cuts` are in order and strictly inside the claim's one range.
void split_range(node& store, const claim& held, const std::vector<std::string>& cuts,
                 bool are_fixed, std::string reason);

/// The claim's ranges are on one pool.
void merge_ranges(node& store, const claim& held, std::string reason);

/// Takes one of the claim's ranges to another pool, while it goes on serving. If that is on this
/// node, `moved` follows.
void move_range(node& store, const claim& held, hosted_range& moved, pool_id target,
                std::string reason);

// A pool's steps in a move, whichever node the other pool is on.

/// Erases any old copy of the keys, and stores the record.
void announce_arrival(pool& target, const move_record& incoming);

/// Stores the descriptor in place of the record, and serves the range, which is held.
error adopt_arrival(node& store, const pool_ptr& target, const move_record& incoming,
                    write_rules rules);

/// Erases the move's record, and the rows that it leaves behind on either side.
void erase_leftovers(node& store, const pool_ptr& home, const move_record& move);

/// For people.
std::string describe(const table_record& table, const range_span& span);

}  // namespace tablecast
