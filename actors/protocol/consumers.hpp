#pragma once

#include "protocol/messenger.hpp"

#include <vector>

namespace tablecast {

/// The same consumers, each at the latest position that any pool has for it.
future<std::vector<consumer_record>> locate_consumers(messenger& nodes, const range_map& map,
                                                      std::vector<consumer_record> stored);

}  // namespace tablecast
