#pragma once

// What the store tells of its indexes and views. The calls block, and failures are exceptions.

#include "reads/surveys.hpp"

#include <vector>

namespace tablecast {

// Both are in order of creation.
std::vector<consumer_info> report_consumers(data_source& store, const served_table& table);
std::vector<index_info> report_indexes(data_source& store, cluster_surveys& surveys,
                                       const served_table& table);

/// Warns of indexes with few distinct values, heavy skew or no use. Reads a few dozen rows of each.
std::vector<advice> advise_on_indexes(const node_context& context, data_source& store,
                                      cluster_surveys& surveys, const served_table& table);

}  // namespace tablecast
