#pragma once

#include "data_source.hpp"
#include "partition/write_path.hpp"

#include <memory>

namespace tablecast {

/// Spawns the actor that runs this node's transactions across partitions, and has it get
/// `transaction_messages`. Stop it before the host: it first lets the accepted writes end. The
/// arguments must outlive it.
std::shared_ptr<mailbox> spawn_transaction_actor(const node_context& context, write_path& writes,
                                                 data_source& source, pool_context& pools);

}  // namespace tablecast
