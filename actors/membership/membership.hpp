#pragma once

#include "catalog/catalog.hpp"
#include "supervisor/supervisor.hpp"

#include <memory>

namespace tablecast {

/// Spawns the actor that keeps this node in its cluster, and has it get `membership_messages`. It
/// keeps the node's lease, learns what the coordinator and the other nodes know, stands for
/// election, and runs the supervisor while it has won. It waits for no pool, so a disk that hangs
/// costs no lease.
///
/// `is_founder` says whether the node may give a coordinator its first catalog.
std::shared_ptr<mailbox> spawn_membership(const node_context& context,
                                          const supervisor_parts& parts, catalog& records,
                                          bool is_founder);

}  // namespace tablecast
