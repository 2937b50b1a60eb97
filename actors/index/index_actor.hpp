#pragma once

#include "index/follower.hpp"
#include "protocol/node_context.hpp"

#include <memory>

namespace tablecast {

/// The first message. The actor follows the log until it is stopped.
struct follow_log {
  using reply = void;
};

/// It also does so by itself, at each interval of the upkeep.
struct store_checkpoint {
  using reply = void;
};

/// The reply comes once the batch that is under way, if any, has ended.
struct finish_batch {
  using reply = void;
};

using index_actor_messages = handles<follow_log, store_checkpoint, finish_batch>;

/// An actor for one index, view or copy of a reference table. When it has caught up, it leaves one
/// `watch_log_entries` with each of the table's nodes, and does nothing until one of them replies.
address<index_actor_messages> spawn_index_actor(const node_context& context, data_source& source,
                                                table_id table, std::unique_ptr<follower> work);

}  // namespace tablecast
