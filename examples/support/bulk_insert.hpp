#pragma once

#include <tablecast/table.hpp>

#include <cstddef>
#include <vector>

namespace tablecast::examples {

/// Inserts entities that are grouped by partition, in transactions as large as the limits allow.
/// Returns how many transactions that took, or throws the first error.
std::size_t bulk_insert(const table& target, const std::vector<entity>& entities);

}  // namespace tablecast::examples
