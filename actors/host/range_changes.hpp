#pragma once

#include "host/handovers.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// Neighbouring ranges of one shard, which nobody else can change while this lives.
struct range_claim {
  range_locks::handle turn;
  range_map::table_ptr table;
  std::vector<hosted_range> ranges;

  range_span span() const {
    return {ranges.front().span().shard, ranges.front().span().start, ranges.back().span().end};
  }
};

/// Whether a move gave way to a change of its table, or of its target pool.
inline bool is_overtaken(const error& failure) {
  return failure == errc::moved || failure == errc::in_use;
}

/// Splits, merges and moves this node's ranges, and reports each as an event.
class range_changes {
 public:
  range_changes(const node_context& context, partition_set& partitions, move_registry& moves,
                handovers& handover)
      : context_(context),
        partitions_(partitions),
        locks_(moves.departures),
        handovers_(handover) {}

  /// Empty if, by its turn, the span no longer starts and ends where ranges do.
  future<std::optional<range_claim>> claim(range_span span, bool may_wait);

  /// `cuts` are in order and strictly inside the claim's one range.
  future<void> split(range_claim held, std::vector<std::string> cuts, bool are_fixed,
                     std::string reason);

  /// The claim's ranges are on one pool.
  future<void> merge(range_claim held, std::string reason);

  /// Takes one of the claim's ranges to another pool.
  future<void> move(range_claim held, std::size_t range, pool_id target, std::string reason);

 private:
  future<void> redivide(range_claim held, std::vector<range_descriptor> after);
  future<void> report(event_kind kind, const table_record& table, std::string action,
                      std::string reason) const;

  const node_context context_;
  partition_set& partitions_;
  range_locks& locks_;
  handovers& handovers_;
};

}  // namespace tablecast
