#include "filter_node.hpp"
#include "json_array.hpp"
#include "validation.hpp"

#include <algorithm>
#include <compare>
#include <cstring>

namespace tablecast {
namespace {

std::partial_ordering order(value_view stored, value_view operand) {
  if (stored.type != operand.type) {
    return is_number(stored.type) && is_number(operand.type)
               ? exact_number(stored) <=> exact_number(operand)
               : std::partial_ordering::unordered;
  }
  switch (stored.type) {
    case value_type::int32: return stored.read<std::int32_t>() <=> operand.read<std::int32_t>();
    case value_type::int64: return stored.read<std::int64_t>() <=> operand.read<std::int64_t>();
    case value_type::float64: return stored.read<double>() <=> operand.read<double>();
    case value_type::datetime: return stored.read<datetime>() <=> operand.read<datetime>();
    default: return stored.bytes <=> operand.bytes;
  }
}

bool holds(value_view stored, comparison op, value_view operand) {
  if (stored.type == value_type::null) return false;
  if (is_function(op) && stored.type != value_type::string) return false;
  switch (op) {
    case comparison::eq: return std::is_eq(order(stored, operand));
    case comparison::ne: return std::is_neq(order(stored, operand));
    case comparison::lt: return std::is_lt(order(stored, operand));
    case comparison::le: return std::is_lteq(order(stored, operand));
    case comparison::gt: return std::is_gt(order(stored, operand));
    case comparison::ge: return std::is_gteq(order(stored, operand));
    case comparison::starts_with: return stored.bytes.starts_with(operand.bytes);
    case comparison::contains:
      // Unlike string_view::find, memmem takes linear time on any input.
      return memmem(stored.bytes.data(), stored.bytes.size(), operand.bytes.data(),
                    operand.bytes.size()) != nullptr;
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

}  // namespace

value_view property_of(std::string_view name, std::string_view partition_key,
                       std::string_view row_key, const record& body) {
  if (name == partition_key_name) return {value_type::string, partition_key};
  if (name == row_key_name) return {value_type::string, row_key};
  if (name != timestamp_name) return body.find(name);
  return {value_type::datetime,
          {reinterpret_cast<const char*>(&body.timestamp), sizeof body.timestamp}};
}

bool matches(const filter& where, std::string_view partition_key, std::string_view row_key,
             const record& body) {
  const filter::node& node = where.root();
  const auto operand_matches = [&](const filter& operand) {
    return matches(operand, partition_key, row_key, body);
  };
  switch (node.is) {
    case filter::node::kind::all_of: return std::ranges::all_of(node.operands, operand_matches);
    case filter::node::kind::any_of: return std::ranges::any_of(node.operands, operand_matches);
    case filter::node::kind::negation: return !operand_matches(node.operands[0]);
    case filter::node::kind::any_element:
      return any_element_matches(node, property_of(node.property, partition_key, row_key, body));
    case filter::node::kind::member:
      return operand_matches(body.find(node.property).type == value_type::null ? node.if_absent()
                                                                               : node.if_present());
    case filter::node::kind::compare: break;
  }
  return holds(property_of(node.property, partition_key, row_key, body), node.op,
               value_view::of(node.operand));
}

bool filter::matches(const entity& candidate) const {
  check().value();
  return tablecast::matches(*this, candidate.partition_key, candidate.row_key,
                            record::of(candidate));
}

}  // namespace tablecast
