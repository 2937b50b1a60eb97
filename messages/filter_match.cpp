#include <tablecast/json.hpp>

#include "filter_node.hpp"
#include "json_array.hpp"
#include "validation.hpp"

#include <algorithm>
#include <compare>
#include <cstring>

namespace tablecast {
namespace {

bool holds(value_view stored, comparison op, value_view operand) {
  if (stored.type == value_type::null) return false;
  if (is_function(op) && stored.type != value_type::string) return false;
  switch (op) {
    case comparison::eq: return std::is_eq(compare_values(stored, operand));
    case comparison::ne: return std::is_neq(compare_values(stored, operand));
    case comparison::lt: return std::is_lt(compare_values(stored, operand));
    case comparison::le: return std::is_lteq(compare_values(stored, operand));
    case comparison::gt: return std::is_gt(compare_values(stored, operand));
    case comparison::ge: return std::is_gteq(compare_values(stored, operand));
    case comparison::starts_with: return stored.bytes.starts_with(operand.bytes);
    case comparison::contains:
      // Unlike string_view::find, memmem takes linear time on any input.
      return memmem(stored.bytes.data(), stored.bytes.size(), operand.bytes.data(),
                    operand.bytes.size()) != nullptr;
    case comparison::exists: return true;
  }
  return false;
}

bool any_element_matches(const filter::node& any, value_view array) {
  record alone{{}, {{any.variable, {}}}};
  return std::ranges::any_of(elements_of(array), [&](const value& element) {
    alone.properties[0].value = value_view::of(element);
    return matches(any.operands[0], "", "", alone);
  });
}

const operand_index& index_of(const filter::node& any_of) {
  filter::node::lazy_index& index = *any_of.index;
  std::call_once(index.is_made, [&] { index.made.emplace(index.operands = any_of.operands); });
  return *index.made;
}

/// `property` takes a name, and gives its value.
bool holds_for(const filter& where, const auto& property) {
  const filter::node& node = where.root();
  const auto operand_holds = [&](const filter& operand) { return holds_for(operand, property); };
  switch (node.is) {
    case filter::node::kind::all_of: return std::ranges::all_of(node.operands, operand_holds);
    case filter::node::kind::any_of:
      return node.index ? index_of(node).any_of(std::cref(property), operand_holds)
                        : std::ranges::any_of(node.operands, operand_holds);
    case filter::node::kind::negation: return !operand_holds(node.operands[0]);
    case filter::node::kind::any_element: return any_element_matches(node, property(node.property));
    case filter::node::kind::member:
      return operand_holds(property(node.property).type == value_type::null ? node.if_absent()
                                                                            : node.if_present());
    case filter::node::kind::compare: break;
  }
  return holds(property(node.property), node.op, value_view::of(node.operand));
}

value_view named_property(std::string_view name, std::string_view partition_key,
                          std::string_view row_key, const record& body) {
  if (name == partition_key_name) return {value_type::string, partition_key};
  if (name == row_key_name) return {value_type::string, row_key};
  if (name != timestamp_name) return body.find(name);
  // An entity that has not been written has none.
  if (etag(body.timestamp).is_any()) return {};
  return {value_type::datetime,
          {reinterpret_cast<const char*>(&body.timestamp), sizeof body.timestamp}};
}

/// As `holds_for`, for a `property` that knows no paths. Each path is followed once.
bool holds_with_paths(const filter& where, const auto& property) {
  if (!where.root().has_path) return holds_for(where, property);
  std::map<std::string_view, value> followed;
  return holds_for(where, [&](std::string_view name) {
    if (!is_path(name)) return property(name);
    const auto [found, is_new] = followed.try_emplace(name);
    if (is_new) found->second = detail::follow_path(name, property(property_in(name)).copy());
    return value_view::of(found->second);
  });
}

}  // namespace

value property_of(std::string_view path, const entity_key& key, const record& body) {
  value found = named_property(property_in(path), key.partition_key, key.row_key, body).copy();
  return is_path(path) ? detail::follow_path(path, found) : std::move(found);
}

bool matches(const filter& where, std::string_view partition_key, std::string_view row_key,
             const record& body) {
  return holds_with_paths(where, [&](std::string_view name) {
    return named_property(name, partition_key, row_key, body);
  });
}

bool matches_encoded(const filter& where, std::string_view partition_key, std::string_view row_key,
                     std::string_view encoded) {
  record head;
  return holds_with_paths(where, [&](std::string_view name) {
    if (!is_system_property(name)) return find_property(encoded, name);
    if (name == timestamp_name) head.timestamp = timestamp_of(encoded);
    return named_property(name, partition_key, row_key, head);
  });
}

std::size_t cost_of(const filter& where) {
  const filter::node& node = where.root();
  if (node.is == filter::node::kind::compare) return 1;
  if (node.index) return index_of(node).cost();
  std::size_t cost = 0;
  for (const filter& each : node.operands) cost += cost_of(each);
  return std::min(cost, node.comparisons);
}

bool filter::matches(const entity& candidate) const {
  check().value();
  return tablecast::matches(*this, candidate.partition_key, candidate.row_key,
                            record::of(candidate));
}

}  // namespace tablecast
