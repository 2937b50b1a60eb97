#pragma once

#include "protocol/node_context.hpp"

#include <memory>
#include <stop_token>
#include <string>

namespace tablecast {

/// What a move actor is given.
struct move_plan {
  hosted_range source;
  std::shared_ptr<change_log> log;  ///< The table's.
  move_record handed;               ///< What the source stores to commit the move.
  std::string target_node;
  std::stop_token cancellation;

  /// The same move, as its target stores it.
  static incoming_move target_side_of(const move_record& handed, pool_id source) {
    return {handed.other_pool.value(),
            {handed.epoch, move_record::side::incoming, handed.range, source}};
  }
};

/// Its only message. If it succeeds, the move is committed, and the range's writes are held. If it
/// fails, the source still has the range, whose writes may be logged or held.
struct run_move {
  using reply = void;
};

using move_actor_messages = handles<run_move>;

/// An actor that copies a range to another pool while it is being written to, and hands it over.
address<move_actor_messages> spawn_move_actor(const node_context& context, move_plan plan);

}  // namespace tablecast
