#pragma once

#include "host/move_registry.hpp"
#include "host/partition_set.hpp"

#include <set>
#include <stop_token>
#include <string>

namespace tablecast {

/// Both sides of moves, within this node and between nodes. The source alone decides how a move
/// ends, by whether it stores its `handed` record, so neither the coordinator nor the supervisor
/// has a part in it.
class handovers final : public move_messages {
 public:
  handovers(const node_context& context, partition_set& partitions, move_registry& moves)
      : context_(context), partitions_(partitions), moves_(moves) {}

  // As the target.
  future<void> handle(begin_move asked) override;
  future<void> handle(copy_rows asked) override;
  future<adopt_range::reply> handle(adopt_range asked) override;
  future<void> handle(discard_move asked) override;

  // As the source.
  future<bool> handle(is_move_wanted asked) override;

  /// Takes a range to another pool, while it goes on serving. `turn` covers its keys.
  future<void> move(range_locks::handle turn, hosted_range source, pool_record target);

  /// Reads the records that the pools have.
  future<void> load();

  /// Each finishes or undoes the moves that a crash or a failure has left half done. The first
  /// leaves out those that need another node, and fails if one cannot be resolved.
  future<void> resolve_within_node();
  future<void> keep_resolving(std::stop_token stop);

  bool has_records() const { return !moves_.entries.empty(); }

 private:
  future<void> roll_back(hosted_range source, move_record handed, std::string target_node);
  future<void> ask_to_adopt(pool_id source, move_record handed, std::stop_token cancellation);
  future<void> resolve(move_registry::entry left);
  future<void> erase_leftovers(pool_id home, move_record move);
  future<void> erase_arrival(incoming_move move);
  adopt_range::reply described() const;
  bool is_own(pool_id pool) const { return context_.map.current()->pools.contains(pool); }

  const node_context context_;
  partition_set& partitions_;
  move_registry& moves_;
  std::set<datetime> under_way_;  // The epochs of the moves whose source is at work here.
};

}  // namespace tablecast
