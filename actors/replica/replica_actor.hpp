#pragma once

#include "protocol/node_context.hpp"

namespace tablecast {

/// The catalog has changed.
struct review_role {
  using reply = void;
};

struct describe_replica {
  using reply = replica_report;
};

using replica_actor_messages = handles<review_role, describe_replica>;

/// Spawns the actor that keeps this node's replica of the pool in the role that the catalog gives
/// it. As a standby it follows the shared log, and is rebuilt if it cannot. As the leader it takes
/// the log over, has the host serve the pool, and trims the log.
address<replica_actor_messages> spawn_replica_actor(const node_context& context, log_store& logs,
                                                    pool_record pool);

}  // namespace tablecast
