#pragma once

// What the store tells of its layout. The calls block, and failures are exceptions.

#include <tablecast/metrics.hpp>

#include "reads/surveys.hpp"

#include <string_view>
#include <vector>

namespace tablecast {

std::vector<range_info> report_ranges(const node_context& context, cluster_surveys& surveys,
                                      std::string_view table);

/// All but the balancer's advice.
store_status report_status(const node_context& context, data_source& source,
                           cluster_surveys& surveys);

lookup_map report_lookup_map(const catalog_snapshot& catalog, std::string_view name);

/// This node's own figures, but for those of calls. It asks no other node, and reads no rows.
store_metrics report_metrics(const node_context& context);

}  // namespace tablecast
