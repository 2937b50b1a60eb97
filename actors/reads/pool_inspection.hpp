#pragma once

#include "catalog/catalog.hpp"
#include "protocol/read_messages.hpp"

#include <stop_token>

namespace tablecast {

/// The reply to `inspect_pools`. Blocks.
inspect_pools::reply inspect_own_pools(const range_map& map, const catalog& records,
                                       bool reads_everything, const std::stop_token& stop);

}  // namespace tablecast
