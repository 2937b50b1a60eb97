#pragma once

#include <tablecast/filter.hpp>

#include "rocks/effects.hpp"
#include "rows/index_rows.hpp"
#include "rows/seek_list.hpp"

#include <string>
#include <vector>

namespace tablecast {

/// How an index could serve a filter.
struct index_plan {
  /// Why the index cannot be read for this filter at all. Empty if it can.
  std::string obstacle{};

  /// Why reading it would not give what a scan gives, in the same order. Empty if it would; then
  /// each interval holds one value of the whole key, and so is in the order of the entities' keys.
  std::string difference{};

  /// Disjoint and in order. They hold the index key of every entity that can match, and maybe more.
  std::vector<key_interval> keys{};

  /// For a local index.
  std::string partition_key{};
};

/// `seeks` are the filter's on the table itself, and are not empty.
index_plan plan_index(const index_shape& shape, const filter& where, const std::vector<seek>& seeks,
                      const table_record& table);

}  // namespace tablecast
