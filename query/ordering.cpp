#include "ordering.hpp"

#include "filter_node.hpp"
#include "planner.hpp"
#include "rows/index_key.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

namespace tablecast {
namespace {

// A token names its order where an index's name would stand, which has no blank. These come first.
constexpr std::string_view before_tail = "by";
constexpr std::string_view at_start_of_tail = "start of tail of";
constexpr std::string_view within_tail = "tail of";

}  // namespace

ordering::ordering(const query_options& options) {
  require(options.index.empty(), "a query is in the order of an index or of order_by, not of both");
  require(options.order_by.size() <= limits::index_key_parts_max,
          fmt::format("order_by has at most {} properties", limits::index_key_parts_max));
  for (const std::string& given : options.order_by) {
    const std::string text = boost::trim_copy(given);
    const std::size_t blank = std::min(text.find(' '), text.size());
    const std::string word = boost::trim_copy(text.substr(blank));
    const bool says_desc = boost::iequals(word, "desc");
    require(word.empty() || says_desc || boost::iequals(word, "asc"),
            "order_by takes NAME, NAME asc or NAME desc, and not " + excerpt(given));
    is_descending_ = says_desc != options.descending;
    check_path(columns_.emplace_back(text.substr(0, blank), is_descending_).path).value();
  }
  for (column& each : columns_) each.is_reversed = each.is_reversed != is_descending_;
}

bool ordering::is_key_order(const filter& where) const {
  std::string names;
  for (const column& each : columns_) names += (each.is_reversed ? " -" : " ") + each.path;
  if (names == " PartitionKey" || names == " PartitionKey RowKey") return true;
  if (names != " RowKey") return false;
  const std::vector<seek> seeks = plan_seeks(where);
  return seeks.empty() || seek{seeks.front().low, seeks.back().high}.is_in_one_partition();
}

filter ordering::lacks_a_column() const {
  std::vector<filter> has_each;
  has_each.reserve(columns_.size());
  for (const column& each : columns_) has_each.push_back(prop(each.path).exists());
  return !filter::all_of(has_each);
}

// No encoding is a prefix of another, so inverting its bytes inverts its order.
order_place ordering::place_of(const entity_key& key, const record& body) const {
  std::string encoded;
  for (const column& each : columns_) {
    const value found = property_of(each.path, key, body);
    if (found.is_null()) return {true, key};
    const std::size_t start = encoded.size();
    append_key_part(encoded, value_view::of(found));
    for (std::size_t i = start; each.is_reversed && i < encoded.size(); ++i)
      encoded[i] = static_cast<char>(~encoded[i]);
  }
  append_entity_key(encoded, key.partition_key, key.row_key);
  return {false, {std::move(encoded), ""}};
}

bool ordering::operator()(const order_place& a, const order_place& b) const {
  if (a.is_in_tail != b.is_in_tail) return b.is_in_tail;
  return is_descending_ ? b.key < a.key : a.key < b.key;
}

ordering::position ordering::position_before(order_place next, std::uint64_t returned) const {
  std::string& last_part = next.is_in_tail ? next.key.row_key : next.key.partition_key;
  if (is_descending_) last_part = successor(last_part);
  const bool is_in_tail = next.is_in_tail;
  return {std::move(next), is_in_tail, returned};
}

bool ordering::has_passed(const position& reached, const order_place& place) const {
  if (place.is_in_tail != reached.is_in_tail) return reached.is_in_tail;
  if (!reached.boundary) return false;
  return is_descending_ ? place.key >= reached.boundary->key : place.key < reached.boundary->key;
}

std::string ordering::name_in_token(const position& reached) const {
  std::string name(before_tail);
  if (reached.is_in_tail) name = reached.boundary ? within_tail : at_start_of_tail;
  for (const column& each : columns_) name += (each.is_reversed ? " -" : " ") + each.path;
  return name;
}

std::string ordering::to_token(table_id table, const position& reached) const {
  return query_position{table, is_descending_, name_in_token(reached),
                        reached.boundary.value_or(order_place()).key, reached.returned}
      .to_token();
}

ordering::position ordering::resume(std::string_view token, table_id table) const {
  if (token.empty()) return {};
  query_position stored = query_position::parse(token, table);
  position reached{std::nullopt, !stored.index.starts_with(before_tail), stored.returned};
  if (!stored.index.starts_with(at_start_of_tail))
    reached.boundary = {reached.is_in_tail, stored.boundary};
  stored.check_order(is_descending_, name_in_token(reached));
  return reached;
}

}  // namespace tablecast
