#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// The numbers are stored, so any new one comes last.
enum class comparison : std::uint8_t { eq, ne, lt, le, gt, ge, starts_with, contains };

/// A condition on entities, built from `prop` or parsed from OData text. Immutable and cheap to
/// copy. The rules are Azure's:
///
/// - A comparison with an absent property is false, even `!=`.
/// - An Int32 operand is widened to match an Int64 or Double property, and an Int64 operand to
///   match a Double. The property is never widened.
/// - A property of any other type counts as less than the operand: `!=`, `<` and `<=` are true.
///
/// A filter that was built with an illegal name or past a limit makes the query that uses it fail
/// with `errc::invalid_filter`.
class filter {
 public:
  /// Matches every entity.
  filter();

  filter(std::string property, comparison op, value operand);

  /// Reads OData, such as "year ge 2015 and startswith(title,'Star')". Blank text matches every
  /// entity. Never splice users' values into the text: use `prop`.
  static result<filter> parse(std::string_view text);

  /// With no operands, `all_of` matches everything and `any_of` nothing.
  static filter all_of(const std::vector<filter>& operands);
  static filter any_of(const std::vector<filter>& operands);

  /// Matches if the property is a string that holds a JSON array, and one of its strings, numbers
  /// or booleans meets `condition`. That may mention only `variable`, which stands for the element.
  static filter any_element(std::string property, std::string variable, const filter& condition);

  friend filter operator&&(const filter& a, const filter& b) { return all_of({a, b}); }
  friend filter operator||(const filter& a, const filter& b) { return any_of({a, b}); }
  filter operator!() const;

  /// Fails with `errc::invalid_filter` if a query would.
  result<void> check() const;

  /// Whether a query would return the entity. Throws `tablecast::exception` if `check` fails.
  bool matches(const entity& candidate) const;

  /// For the library alone, as `tablecast::detail` is.
  struct node;
  const node& root() const { return *root_; }

 private:
  explicit filter(node root);

  std::shared_ptr<const node> root_;
};

/// The filter as OData text, or its error if it cannot be used.
std::string to_string(const filter& shown);

namespace detail {

/// Turns a C++ operand or member into a value. <tablecast/mapping.hpp> adds enums.
template <class T>
struct value_codec {
  static value encode(const T& operand) { return operand; }
};

}  // namespace detail

/// The left side of a comparison. Operands are only ever values, whatever text they hold.
template <class Operand>
class property_ref {
 public:
  explicit property_ref(std::string name) : name_(std::move(name)) {}

  filter operator==(const Operand& operand) const { return compare(comparison::eq, operand); }
  filter operator!=(const Operand& operand) const { return compare(comparison::ne, operand); }
  filter operator<(const Operand& operand) const { return compare(comparison::lt, operand); }
  filter operator<=(const Operand& operand) const { return compare(comparison::le, operand); }
  filter operator>(const Operand& operand) const { return compare(comparison::gt, operand); }
  filter operator>=(const Operand& operand) const { return compare(comparison::ge, operand); }

  /// Case-sensitive, and false for a property that is not a string.
  filter starts_with(std::string_view text) const { return {name_, comparison::starts_with, text}; }
  filter contains(std::string_view text) const { return {name_, comparison::contains, text}; }

  /// Whether the property holds a JSON array with this element. See `filter::any_element`.
  filter has(value element) const {
    return filter::any_element(name_, "x", {"x", comparison::eq, std::move(element)});
  }

 private:
  filter compare(comparison op, const Operand& operand) const {
    return {name_, op, detail::value_codec<Operand>::encode(operand)};
  }

  std::string name_;
};

/// Names a property, or "PartitionKey", "RowKey" or "Timestamp": `prop("year") >= 1990`.
inline property_ref<value> prop(std::string name) { return property_ref<value>(std::move(name)); }

}  // namespace tablecast
