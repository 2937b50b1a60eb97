#pragma once

#include "range_map.hpp"

namespace tablecast {

/// Gives each pool of this node the entries that the others have for its ranges. An embedded store,
/// and a node of format 1, left them behind when a range changed pools. That will not do once the
/// pools can go to different nodes. It blocks, and nothing may be writing.
void gather_log_entries(const range_map& map);

}  // namespace tablecast
