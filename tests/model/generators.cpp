#include "model/generators.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <limits>
#include <optional>
#include <vector>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* first_array = R"(["a", 3, "ab", "a"])";
constexpr const char* second_array = R"([true, 3.0, null, ["ab"], 3.5, "\u00e9"])";

std::optional<long double> as_number(const value& held) {
  if (const auto* small = held.get_if<std::int32_t>()) return *small;
  if (const auto* large = held.get_if<std::int64_t>()) return static_cast<long double>(*large);
  if (const auto* real = held.get_if<double>()) return *real;
  return std::nullopt;
}

bool evaluate(const value& stored, comparison op, const value& operand) {
  if (stored.is_null()) return false;
  const auto left = as_number(stored);
  const auto right = as_number(operand);
  const bool are_numbers = left && right;
  if (!are_numbers && stored.type() != operand.type()) return op == comparison::ne;
  const bool equal = are_numbers ? *left == *right : stored == operand;
  const bool less = are_numbers ? *left < *right : stored.data() < operand.data();
  const auto position = [&] { return stored.as<std::string>().find(operand.as<std::string>()); };
  switch (op) {
    case comparison::eq: return equal;
    case comparison::ne: return !equal;
    case comparison::lt: return less;
    case comparison::le: return less || equal;
    case comparison::gt: return !less && !equal;
    case comparison::ge: return !less;
    case comparison::starts_with: return position() == 0;
    case comparison::contains: return position() != std::string::npos;
  }
  return false;
}

condition negated(const condition& a) {
  return {!a.where, [=](const entity& row) { return !a.holds(row); }};
}

class condition_maker {
 public:
  condition_maker(random_engine& random, key_generator partition_key, datetime recent)
      : random_(random), partition_key_(std::move(partition_key)), recent_(recent) {}

  condition tree(int depth) {
    if (depth == 0 || one_in(random_, 4)) return one_in(random_, 3) ? on_property() : on_keys();
    const condition first = tree(depth - 1);
    if (one_in(random_, 6)) return negated(first);
    const condition second = tree(depth - 1);
    return one_in(random_, 3) ? both(first, second) : either(first, second);
  }

 private:
  condition with_any_operator(const std::string& name, const value& operand) {
    const std::size_t operators = operand.type() == value_type::string ? 8 : 6;
    return compare(name, static_cast<comparison>(below(random_, operators)), operand);
  }

  condition on_property() {
    if (one_in(random_, 8)) return with_any_operator("Timestamp", recent_);
    const std::string name = random_property_name(random_);
    const value operand = random_value(random_);
    if (one_in(random_, 5)) return any_element(name, with_any_operator("x", operand));
    return one_in(random_, 3) ? compare(name, comparison::eq, operand)
                              : with_any_operator(name, operand);
  }

  /// Sometimes a bound that no key can equal: banned, or too long.
  condition bound(const std::string& name, const key_generator& key) {
    static const std::array<std::string, 4> tails = {std::string(1, '\0'), "/", "\x7f",
                                                     std::string(9000, 'z')};
    std::string text = key(random_);
    if (one_in(random_, 8)) text += pick(random_, tails);
    return with_any_operator(name, text);
  }

  condition bounds(const std::string& name, const key_generator& key) {
    const condition first = bound(name, key);
    return one_in(random_, 2) ? first : both(first, bound(name, key));
  }

  condition on_keys() {
    condition partition = compare("PartitionKey", comparison::eq, partition_key_(random_));
    const condition partitions = bounds("PartitionKey", partition_key_);
    const condition row = compare("RowKey", comparison::eq, awkward_key(random_));
    const condition rows = bounds("RowKey", awkward_key);
    const std::array shapes = {both(partition, row), both(rows, partition),  partition,
                               partitions,           both(partitions, rows), rows};
    return pick(random_, shapes);
  }

  random_engine& random_;
  key_generator partition_key_;
  datetime recent_;
};

}  // namespace

value random_value(random_engine& random) {
  // 256 and the negative numbers would be out of order if they were compared as bytes.
  static const std::vector<value> values = {
      "",
      "a",
      "ab",
      "b'a",
      "é",
      std::string("a\0b", 3),
      std::string(1500, 'a'),
      first_array,
      second_array,
      binary{},
      binary{std::byte{'a'}},
      binary{std::byte{0xff}},
      false,
      true,
      -1,
      0,
      3,
      256,
      std::int64_t{-1},
      std::int64_t{3},
      std::numeric_limits<std::int64_t>::min(),
      -1.0,
      -0.0,
      3.0,
      3.5,
      1e300,
      std::chrono::sys_days(1601y / 1 / 1),
      std::chrono::sys_days(2024y / 2 / 29),
      guid{{0x01, 0xff}},
      guid{{0x80}},
  };
  return pick(random, values);
}

value property_of(const entity& row, const std::string& name) {
  if (name == "PartitionKey") return row.partition_key;
  if (name == "RowKey") return row.row_key;
  if (name == "Timestamp") return row.timestamp();
  return row[name];
}

std::vector<value> elements_in(const value& array) {
  if (array == first_array) return {"a", 3, "ab"};
  if (array == second_array) return {true, 3.0, 3.5, "é"};
  return {};
}

condition compare(const std::string& name, comparison op, const value& operand) {
  return {filter(name, op, operand),
          [=](const entity& row) { return evaluate(property_of(row, name), op, operand); }};
}

condition both(const condition& a, const condition& b) {
  return {a.where && b.where, [=](const entity& row) { return a.holds(row) && b.holds(row); }};
}

condition either(const condition& a, const condition& b) {
  return {a.where || b.where, [=](const entity& row) { return a.holds(row) || b.holds(row); }};
}

condition any_element(const std::string& name, const condition& on_x) {
  return {filter::any_element(name, "x", on_x.where), [=](const entity& row) {
            return std::ranges::any_of(elements_in(row[name]), [&](const value& element) {
              return on_x.holds({"", "", {{"x", element}}});
            });
          }};
}

std::string awkward_key(random_engine& random) {
  static constexpr std::array keys = {"",  " ",   "a",  "a b", "aa",     "ab",
                                      "b", "b'c", "~z", "é",   "\uffff", "\U0001F600"};
  return pick(random, keys);
}

std::string random_property_name(random_engine& random) {
  static constexpr std::array names = {"a", "A", "ab", "größe"};
  return pick(random, names);
}

property_map random_properties(random_engine& random) {
  property_map properties;
  for (std::size_t left = below(random, 6); left > 0; --left) {
    const std::string name = random_property_name(random);
    properties[name] = one_in(random, 8) ? value() : random_value(random);
  }
  return properties;
}

condition random_condition(random_engine& random, const key_generator& partition_key,
                           datetime recent) {
  if (one_in(random, 8)) return {filter(), [](const entity& /*row*/) { return true; }};
  condition made = condition_maker(random, partition_key, recent).tree(3);
  if (one_in(random, 2)) made.where = filter::parse(to_string(made.where)).value();
  return made;
}

}  // namespace tablecast::testing
