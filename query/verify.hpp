#pragma once

#include <tablecast/index.hpp>

#include "data_source.hpp"

#include <stop_token>

namespace tablecast {

/// Compares every entity with its rows, and every row with its entity, while writes go on. Blocks,
/// and failures are exceptions.
index_check verify_index(data_source& store, const served_table& table, const live_index& index,
                         const std::stop_token& stop);

}  // namespace tablecast
