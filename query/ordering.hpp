#pragma once

#include "continuation.hpp"
#include "record.hpp"
#include "requests.hpp"

#include <string>
#include <vector>

namespace tablecast {

/// A place in the order that `order_by` gives. It is the same whether a sort or an index finds it.
struct order_place {
  /// Among the entities that lack a property of the order, which come last.
  bool is_in_tail = false;

  /// In the tail, an entity's keys. Before it, the PartitionKey holds what an index's key would.
  entity_key key{};
};

/// A query's `order_by`, together with its `descending`.
class ordering {
 public:
  struct column {
    std::string path;
    bool is_reversed = false;  ///< Against the direction of the whole.
  };

  /// Throws `errc::invalid_argument` or `invalid_property_name`.
  explicit ordering(const query_options& options);

  const std::vector<column>& columns() const { return columns_; }

  /// The direction of the last column, which the keys of equal entities follow.
  bool is_descending() const { return is_descending_; }

  /// Whether the table's own order is this one, for entities that match the filter.
  bool is_key_order(const filter& where) const;

  /// Matches the entities of the tail.
  filter lacks_a_column() const;

  order_place place_of(const entity_key& key, const record& body) const;

  /// Whether `a` comes first.
  bool operator()(const order_place& a, const order_place& b) const;

  /// Where a query goes on. `boundary` is as `seek_list` defines it.
  struct position {
    std::optional<order_place> boundary{};  ///< Empty at the start of all, or of the tail.
    bool is_in_tail = false;
    std::uint64_t returned = 0;
  };

  /// The position at which `next` is the first of the rest.
  position position_before(order_place next, std::uint64_t returned) const;

  bool has_passed(const position& reached, const order_place& place) const;

  std::string to_token(table_id table, const position& reached) const;

  /// Throws `errc::invalid_continuation` for a token of a query in another order.
  position resume(std::string_view token, table_id table) const;

 private:
  std::string name_in_token(const position& reached) const;

  std::vector<column> columns_;
  bool is_descending_ = false;
};

}  // namespace tablecast
