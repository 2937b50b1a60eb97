#pragma once

#include <tablecast/filter.hpp>

#include "operand_index.hpp"
#include "record.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

struct filter::node {
  /// The numbers are stored, so any new one comes last.
  enum class kind : std::uint8_t { compare, all_of, any_of, negation, any_element, member };

  kind is = kind::all_of;

  // For a comparison.
  std::string property;
  comparison op = comparison::eq;
  value operand;

  // For the other kinds.
  std::vector<filter> operands;

  /// For `any_element`, which also has a property: the name that its one operand uses.
  std::string variable;

  /// A `member` is a comparison with a struct's member that means more than it says, because of the
  /// member's default or its enum. It has a property, and these three operands.
  const filter& if_present() const { return operands[0]; }
  const filter& if_absent() const { return operands[1]; }
  const filter& as_written() const { return operands[2]; }

  /// If a struct's member is compared: the struct's `kind`, or empty text if it has none. It is not
  /// sent or stored.
  std::optional<std::string> struct_kind;

  bool has_path = false;  ///< In itself, or in any operand.
  std::size_t depth = 0;
  std::size_t comparisons = 0;

  /// A long `any_of` makes this when it is first matched, since most are only steps towards a
  /// longer one. It is null in other nodes. It has its own copy of the operands, as nodes are
  /// copied.
  struct lazy_index {
    std::once_flag is_made;
    std::vector<filter> operands;
    std::optional<operand_index> made;
  };
  std::shared_ptr<lazy_index> index;

  /// Why the filter cannot be used. Such a node has no operands, so no tree outgrows the limits.
  error refusal;
};

/// OData's word for each `comparison`, in its order.
inline constexpr std::array<std::string_view, 9> comparison_words = {
    "eq", "ne", "lt", "le", "gt", "ge", "startswith", "contains", "exists"};

/// For the two that take a string.
inline bool is_function(comparison op) {
  return op == comparison::starts_with || op == comparison::contains;
}

inline bool matches_nothing(const filter& where) {
  return where.root().is == filter::node::kind::any_of && where.root().operands.empty();
}

/// As `filter::any_element`, but it leaves the operands as they are. So a stored filter keeps the
/// meaning with which its index was built.
filter element_filter(std::string property, std::string variable, const filter& condition);

filter member_filter(std::string property, const filter& if_present, const filter& if_absent,
                     const filter& as_written);

/// The filter without what it takes from structs' defaults and enums.
filter as_written(const filter& where);

/// The filter, with its comparisons of structs' members limited to entities of those structs'
/// kinds. If none of the structs has a kind, it is limited to entities that have none.
filter limited_to_struct_kinds(const filter& where);

/// Why a key or Timestamp cannot be compared in this way, if it cannot. `as_typed` is the operand
/// in the text that was parsed.
error key_mismatch_in(const filter::term& compared, std::string_view as_typed = {});

/// The value as an OData literal.
std::string to_literal(const value& operand);

/// The names of the entity's properties that the filter looks at.
std::set<std::string, std::less<>> properties_in(const filter& where);

/// Also knows the three system properties, and paths. Null if the property is absent.
value property_of(std::string_view path, const entity_key& key, const record& body);

bool matches(const filter& where, std::string_view partition_key, std::string_view row_key,
             const record& body);

/// The same for a record that is still encoded, of which it reads only what it compares. That is
/// faster for a few comparisons.
bool matches_encoded(const filter& where, std::string_view partition_key, std::string_view row_key,
                     std::string_view encoded);

/// About how many comparisons it takes to test an entity.
std::size_t cost_of(const filter& where);

}  // namespace tablecast
