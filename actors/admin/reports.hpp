#pragma once

// What the store tells of its layout. Failures are exceptions.

#include <tablecast/status.hpp>

#include "supervisor/node.hpp"

#include <string_view>
#include <vector>

namespace tablecast {

std::vector<range_info> report_ranges(const node& store, std::string_view table);

/// All but the balancer's advice.
store_status report_status(const node& store);

lookup_map report_lookup_map(const node& store, std::string_view name);

}  // namespace tablecast
