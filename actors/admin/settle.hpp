#pragma once

#include "supervisor/node.hpp"

#include <string_view>

namespace tablecast {

/// Splits and moves this node's ranges until each is where the lookup maps and the pools' settings
/// want it; given a map's name, only in the tables that use it. Those settings are the whole stored
/// intent, so running this again resumes whatever was cut short. Blocks. After a failure, which is
/// an exception, the balancer tries again.
void settle(node& store, std::string_view map = {});

}  // namespace tablecast
