#pragma once

#include <tablecast/filter.hpp>

#include "record.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

struct filter::node {
  enum class kind : std::uint8_t { compare, all_of, any_of, negation };

  kind is = kind::all_of;

  // For a comparison.
  std::string property;
  comparison op = comparison::eq;
  value operand;

  // For the other kinds.
  std::vector<filter> operands;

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

bool matches(const filter& where, std::string_view partition_key, std::string_view row_key,
             const record& body);

}  // namespace tablecast
