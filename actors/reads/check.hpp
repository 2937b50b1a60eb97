#pragma once

#include <tablecast/backup.hpp>
#include <tablecast/status.hpp>

#include "protocol/node_context.hpp"

#include <stop_token>

namespace tablecast {

/// As `admin::check`. Blocks, and failures are exceptions.
check_report check_store(const node_context& context, data_source& source,
                         const std::stop_token& stop);

}  // namespace tablecast
