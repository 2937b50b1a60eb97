#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/result.hpp>
#include <tablecast/value.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// The numbers are stored, so any new one comes last.
enum class comparison : std::uint8_t { eq, ne, lt, le, gt, ge, starts_with, contains, exists };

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
/// - A path such as "address/city" names a member of the JSON object that a string holds. There, a
///   time, a guid or a binary is compared as the text that a struct stores for it.
///
/// A query fails with `errc::invalid_filter` if its filter has an illegal name, is past a limit, or
/// compares a key with anything but text, or Timestamp with anything but a time.
class filter {
 public:
  /// Matches every entity.
  filter();

  /// `exists` ignores the operand.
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

/// The operands that a property takes. <tablecast/mapping.hpp> has those of members.
struct any_operands {
  using operand = value;
  using element = value;

  static constexpr bool has_plain_elements = true;

  static value encode(const value& given) { return given; }
};

/// What a comparison must know of a struct's member to agree with what reading the struct gives.
struct member_traits {
  std::string kind{};
  value default_value{};  ///< Null for a key or an optional.

  /// Inside an optional, the default holds only where this path to that exists.
  std::string default_within{};

  /// For an enum that is stored by name.
  std::vector<std::pair<std::string, std::int64_t>> enumerators{};

  bool is_unsigned_64 = false;

  /// For a key: turns a value of its type into the key.
  value (*to_key)(value) = nullptr;

  bool is_key() const { return to_key != nullptr; }
};

/// The comparison with a property, or with the member that it stands for, if any.
filter compare_property(filter::term written, const std::optional<member_traits>& member);

/// The same for `has`.
filter find_element(std::string property, value element,
                    const std::optional<member_traits>& member);

}  // namespace detail

/// The left side of a comparison. Operands are only ever values, whatever text they hold.
template <class Operands>
class property_ref {
 public:
  using operand = Operands::operand;

  explicit property_ref(std::string name, std::optional<detail::member_traits> member = {})
      : name_(std::move(name)), member_(std::move(member)) {}

  /// The stored name or path, for an index's key or a query's order.
  const std::string& name() const { return name_; }

  filter operator==(const operand& other) const { return compare(comparison::eq, other); }
  filter operator!=(const operand& other) const { return compare(comparison::ne, other); }
  filter operator<(const operand& other) const { return compare(comparison::lt, other); }
  filter operator<=(const operand& other) const { return compare(comparison::le, other); }
  filter operator>(const operand& other) const { return compare(comparison::gt, other); }
  filter operator>=(const operand& other) const { return compare(comparison::ge, other); }

  /// Both ends count.
  filter between(const operand& low, const operand& high) const {
    return *this >= low && *this <= high;
  }

  /// Whether it equals any of these: a list in braces, or any range.
  template <class Range = std::initializer_list<operand>>
  filter in(const Range& choices) const {
    std::vector<filter> each;
    for (const auto& choice : choices) each.push_back(*this == choice);
    return filter::any_of(each);
  }

  /// Whether it is stored. A member's default does not count.
  filter exists() const { return compare_value(comparison::exists, true); }

  /// Case-sensitive, and false for a property that is not a string.
  filter starts_with(std::string_view text) const {
    return compare_value(comparison::starts_with, text);
  }
  filter contains(std::string_view text) const { return compare_value(comparison::contains, text); }

  /// Whether the property holds a JSON array with this element. See `filter::any_element`.
  filter has(const Operands::element& element) const {
    static_assert(
        Operands::has_plain_elements,
        "has compares plain values; name a member, as in prop(&order::lines, &line::sku)");
    return detail::find_element(name_, Operands::encode(element), member_);
  }

 private:
  filter compare(comparison op, const operand& other) const {
    return compare_value(op, Operands::encode(other));
  }

  filter compare_value(comparison op, value other) const {
    return detail::compare_property({name_, op, std::move(other)}, member_);
  }

  std::string name_;
  std::optional<detail::member_traits> member_;
};

/// Names a property or a path, or "PartitionKey", "RowKey" or "Timestamp": `prop("year") >= 1990`.
inline property_ref<detail::any_operands> prop(std::string name) {
  return property_ref<detail::any_operands>(std::move(name));
}

}  // namespace tablecast
