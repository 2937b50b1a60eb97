#pragma once

#include "pool/consumer_positions.hpp"
#include "protocol/messenger.hpp"

#include <vector>

namespace tablecast {

/// The same consumers, each at the latest position that any pool has for it.
future<std::vector<consumer_record>> locate_consumers(messenger& nodes, const range_map& map,
                                                      std::vector<consumer_record> stored);

/// Moves the table's consumers on to those positions that are later. False if none is.
bool raise_positions(table_record& table, const positions_by_consumer& latest);

}  // namespace tablecast
