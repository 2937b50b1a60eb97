#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// The numbers are stored, so any new one comes last.
enum class comparison : std::uint8_t { eq, ne, lt, le, gt, ge, starts_with, contains };

/// What `filter::parse` makes of a key that is compared with anything but text, or of Timestamp
/// with anything but a time.
enum class on_key_mismatch : std::uint8_t {
  refuse,         ///< `errc::invalid_filter`, with the right spelling.
  match_nothing,  ///< The comparison is false. Azure's clients expect no error.
};

/// A condition on entities, built from `prop` or parsed from OData text. Immutable and cheap to
/// copy.
///
/// - Numbers compare by exact value, whether each is an Int32, an Int64 or a Double.
/// - A value of another kind than the operand matches only `!=`, and so does NaN.
/// - A comparison with an absent property is false, even `!=`.
///
/// A query fails with `errc::invalid_filter` if its filter has an illegal name, is past a limit, or
/// compares a key with anything but text, or Timestamp with anything but a time.
class filter {
 public:
  /// Matches every entity.
  filter();

  filter(std::string property, comparison op, value operand);

  /// Reads OData, such as "year ge 2015 and startswith(title,'Star')". Blank text matches every
  /// entity. Never splice users' values into the text: use `prop`.
  static result<filter> parse(std::string_view text,
                              on_key_mismatch mismatch = on_key_mismatch::refuse);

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

  struct term {
    std::string property;
    comparison op = comparison::eq;
    value operand;
  };

  /// Its comparisons from left to right. An `any_element` is given as `contains` with empty text,
  /// since it too needs a string.
  std::vector<term> terms() const;

  /// For the library alone, as `tablecast::detail` is.
  struct node;
  explicit filter(node root);
  const node& root() const { return *root_; }

 private:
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

/// What a comparison must know of a struct's member to agree with what reading the struct gives.
struct member_traits {
  std::string kind{};
  value default_value{};  ///< Null for a key or an optional.

  /// For an enum that is stored by name.
  std::vector<std::pair<std::string, std::int64_t>> enumerators{};
};

/// Turns a comparison with the member's property into one with the member.
filter compare_member(const filter& written, const member_traits& member);

}  // namespace detail

/// The left side of a comparison. Operands are only ever values, whatever text they hold.
template <class Operand>
class property_ref {
 public:
  explicit property_ref(std::string name, std::optional<detail::member_traits> member = {})
      : name_(std::move(name)), member_(std::move(member)) {}

  filter operator==(const Operand& operand) const { return compare(comparison::eq, operand); }
  filter operator!=(const Operand& operand) const { return compare(comparison::ne, operand); }
  filter operator<(const Operand& operand) const { return compare(comparison::lt, operand); }
  filter operator<=(const Operand& operand) const { return compare(comparison::le, operand); }
  filter operator>(const Operand& operand) const { return compare(comparison::gt, operand); }
  filter operator>=(const Operand& operand) const { return compare(comparison::ge, operand); }

  /// Case-sensitive, and false for a property that is not a string.
  filter starts_with(std::string_view text) const {
    return finish({name_, comparison::starts_with, text});
  }
  filter contains(std::string_view text) const {
    return finish({name_, comparison::contains, text});
  }

  /// Whether the property holds a JSON array with this element. See `filter::any_element`.
  filter has(value element) const {
    return finish(filter::any_element(name_, "x", {"x", comparison::eq, std::move(element)}));
  }

 private:
  filter compare(comparison op, const Operand& operand) const {
    return finish({name_, op, detail::value_codec<Operand>::encode(operand)});
  }

  filter finish(const filter& written) const {
    return member_ ? detail::compare_member(written, *member_) : written;
  }

  std::string name_;
  std::optional<detail::member_traits> member_;
};

/// Names a property, or "PartitionKey", "RowKey" or "Timestamp": `prop("year") >= 1990`.
inline property_ref<value> prop(std::string name) { return property_ref<value>(std::move(name)); }

}  // namespace tablecast
