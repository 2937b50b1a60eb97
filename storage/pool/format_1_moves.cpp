#include "pool/format_1_moves.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

std::optional<pool_id> other_side_of(const move_record& move, pool_id home,
                                     std::span<const pool_ptr> pools) {
  for (const pool_ptr& each : pools) {
    for (const move_record& other : each->stored_moves()) {
      if (other.is_same_move(move) && other.state != move.state &&
          other.other_pool.value_or(home) == home) {
        return each->id();
      }
    }
  }
  return std::nullopt;
}

/// Such a record could outlive its move when a disk failed, and ranges could then come to its keys.
effects erasure_of_unowned(const range_span& span, const std::vector<range_descriptor>& owned) {
  effects changes;
  const auto erase = [&](const std::string& start, const std::string& end) {
    changes.erasures.push_back({column::rows, range_span{span.shard, start, end}.extent().keys()});
  };
  std::string next = span.start;
  for (const range_descriptor& range : owned) {
    if (!range.span.extent().overlaps(span.extent())) continue;
    erase(next, range.span.start);
    next = range.span.end;
  }
  erase(next, span.end);
  return changes;
}

}  // namespace

void upgrade_move_records(std::span<const pool_ptr> pools) {
  for (const pool_ptr& home : pools) {
    for (move_record& move : home->stored_moves()) {
      if (move.other_pool) continue;
      effects upgrade;
      erase_move(upgrade, move);
      move.other_pool = other_side_of(move, home->id(), pools);
      move.other_pool ? put_move(upgrade, move)
                      : upgrade.append(erasure_of_unowned(move.range.span, home->stored_ranges()));
      home->apply(std::move(upgrade)).get();
    }
  }
}

}  // namespace tablecast
