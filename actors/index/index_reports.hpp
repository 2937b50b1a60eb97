#pragma once

// What the store tells of its indexes and views. Failures are exceptions.

#include <tablecast/status.hpp>

#include "supervisor/node.hpp"

#include <vector>

namespace tablecast {

/// In order of creation.
std::vector<index_info> report_indexes(const node& store, const served_table& table);

/// Warns of indexes with few distinct values, heavy skew or no use. Reads a few dozen rows of each.
std::vector<advice> advise_on_indexes(const node& store, const served_table& table);

/// Compares every entity with its rows, and every row with its entity, while writes go on. Blocks.
index_check verify_index(node& store, const served_table& table, const live_index& index);

}  // namespace tablecast
