#pragma once

#include <tablecast/backup.hpp>
#include <tablecast/status.hpp>

#include "protocol/node_context.hpp"

#include <stop_token>

namespace tablecast {

/// Has the leader of each pool that is not lost inspect it, and waits out a failover.
future<inspect_pools::reply> inspect_everywhere(const node_context& context, bool reads_everything);

/// As `admin::check`. Blocks, and failures are exceptions.
check_report check_store(const node_context& context, data_source& source,
                         const std::stop_token& stop);

}  // namespace tablecast
