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

  /// Why it may lack an entity that matches, other than for lack of a part of the key.
  std::string difference{};

  /// How many of the key's first parts the filter says the values of. If that is all of them, each
  /// interval is in the order of the entities' keys.
  std::size_t known_parts = 0;

  /// Whether the filter narrows the key at all.
  bool is_narrowed = false;

  /// For each part, whether an entity that lacks it can match.
  std::vector<bool> may_lack{};

  /// What all the keys start with: first for the tenant, then with each further part that has only
  /// one value.
  std::vector<std::string> prefixes{};

  /// Disjoint and in order. They hold the index key of every entity that can match, and maybe more.
  std::vector<key_interval> keys{};

  /// For a local index.
  std::string partition_key{};
};

/// `seeks` are the filter's on the table itself, and are not empty.
index_plan plan_index(const index_shape& shape, const filter& where, const std::vector<seek>& seeks,
                      const table_record& table);

}  // namespace tablecast
