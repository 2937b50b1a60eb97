#pragma once

#include "index_planner.hpp"
#include "table_reader.hpp"

#include <memory>
#include <string>
#include <vector>

namespace tablecast {

/// The index that a query reads, if any.
struct index_choice {
  std::shared_ptr<live_index> index{};
  index_plan plan{};

  /// Whether the index's copies have all that the query looks at.
  bool is_covering = false;

  /// The filter's seeks on the table itself.
  std::vector<seek> seeks{};

  /// A line for each of the table's indexes.
  std::vector<std::string> reasons{};
};

/// Whether an index's copy of an entity is enough to tell if it has expired.
bool shows_expiry(const index_shape& shape, const expiry_policy& expiry);

/// Throws if the query names an index that cannot serve it.
index_choice choose_index(const table_reader& table, const query_request& request);

}  // namespace tablecast
