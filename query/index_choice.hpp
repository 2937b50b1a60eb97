#pragma once

#include "index_planner.hpp"
#include "ordering.hpp"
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

  /// If no index is chosen: those that have all the matches in a range of their keys. One of them
  /// is worth reading if that range is short; see `index_probe`.
  std::vector<index_choice> ranges{};

  /// Whether each interval of the plan is in the order of the entities' keys.
  bool knows_whole_key() const { return plan.known_parts == plan.may_lack.size(); }
};

/// An index that has a query's matches in the order of its `order_by`, if there is one.
struct order_choice : index_choice {
  /// What its keys have in front of the order's properties.
  std::string prefix{};

  /// Whether some matches may lack one of those properties, and so not be in it.
  bool has_tail = false;

  /// Whether it is likely to be cheaper than to read all matches and sort them.
  bool is_narrow = false;
};

/// Whether an index's copy of an entity is enough to tell if it has expired.
bool shows_expiry(const index_shape& shape, const expiry_policy& expiry);

/// Throws if the query names an index that cannot serve it.
index_choice choose_index(const table_reader& table, const query_request& request);

order_choice choose_order_index(const table_reader& table, const query_request& request,
                                const ordering& order);

/// A line for `index_choice::reasons`.
std::string reason_to_use(const index_choice& chosen, std::string_view why);

}  // namespace tablecast
