#include "model/sort_order.hpp"

#include <algorithm>
#include <array>

namespace tablecast::testing {

sort_order::sort_order(const query_options& options) : keys_descend_(options.descending) {
  for (const std::string& each : options.order_by) {
    keys_descend_ = each.ends_with(" desc") != options.descending;
    columns_.push_back({each.substr(0, each.find(' ')), keys_descend_});
  }
}

bool sort_order::operator()(const entity& a, const entity& b) const {
  const bool is_in_tail = lacks_a_column(a);
  if (is_in_tail != lacks_a_column(b)) return !is_in_tail;
  for (std::size_t i = 0; i < columns_.size() && !is_in_tail; ++i) {
    const rank left = rank_of(property_of(a, columns_[i].name));
    const rank right = rank_of(property_of(b, columns_[i].name));
    if (left != right) return (left < right) != columns_[i].is_descending;
  }
  const auto keys = std::tie(a.partition_key, a.row_key) <=> std::tie(b.partition_key, b.row_key);
  return keys_descend_ ? std::is_gt(keys) : std::is_lt(keys);
}

bool sort_order::lacks_a_column(const entity& row) const {
  return std::ranges::any_of(
      columns_, [&](const column& each) { return property_of(row, each.name).is_null(); });
}

std::vector<std::string> random_order(random_engine& random) {
  static constexpr std::array built_in = {"PartitionKey", "RowKey", "Timestamp"};
  static constexpr std::array directions = {"", " asc", " desc", " desc"};
  const auto any_name = [&] {
    return one_in(random, 4) ? std::string(pick(random, built_in)) : random_property_name(random);
  };
  std::vector<std::string> order{any_name()};
  if (const std::string second = any_name(); second != order[0] && one_in(random, 2))
    order.push_back(second);
  for (std::string& each : order) each += pick(random, directions);
  return order;
}

}  // namespace tablecast::testing
