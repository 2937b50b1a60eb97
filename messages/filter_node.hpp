#pragma once

#include <tablecast/filter.hpp>

#include "record.hpp"

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

struct filter::node {
  enum class kind : std::uint8_t { compare, all_of, any_of, negation, any_element };

  kind is = kind::all_of;

  // For a comparison.
  std::string property;
  comparison op = comparison::eq;
  value operand;

  // For the other kinds.
  std::vector<filter> operands;

  /// For `any_element`, which also has a property: the name that its one operand uses.
  std::string variable;

  std::size_t depth = 0;
  std::size_t comparisons = 0;

  /// Why the filter cannot be used. Such a node has no operands, so no tree outgrows the limits.
  error refusal;
};

/// OData's word for each `comparison`, in its order.
inline constexpr std::array<std::string_view, 8> comparison_words = {
    "eq", "ne", "lt", "le", "gt", "ge", "startswith", "contains"};

inline bool is_function(comparison op) { return op >= comparison::starts_with; }

/// The value as an OData literal.
std::string to_literal(const value& operand);

/// The names of the entity's properties that the filter looks at.
std::set<std::string, std::less<>> properties_in(const filter& where);

/// Also knows the three system properties. Null if the property is absent.
value_view property_of(std::string_view name, std::string_view partition_key,
                       std::string_view row_key, const record& body);

bool matches(const filter& where, std::string_view partition_key, std::string_view row_key,
             const record& body);

}  // namespace tablecast
