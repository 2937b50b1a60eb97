#include "model/generators.hpp"

#include <algorithm>
#include <array>
#include <compare>
#include <limits>
#include <map>
#include <optional>
#include <sstream>
#include <vector>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* first_array = R"(["a", 3, "ab", "a"])";
constexpr const char* second_array = R"([true, 3.0, null, ["ab"], 3.5, "\u00e9"])";

bool evaluate(const value& stored, comparison op, const value& operand) {
  if (stored.is_null()) return false;
  const auto left = number_in(stored);
  const auto right = number_in(operand);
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
    case comparison::exists: return true;
  }
  return false;
}

/// The value as a list would hold it. The generated times are all at midnight.
value as_element(const value& given) {
  if (given.type() == value_type::datetime)
    return to_string(given).substr(0, 10) + "T00:00:00.0000000Z";
  const bool is_bytes = given.type() == value_type::guid || given.type() == value_type::binary;
  return is_bytes ? to_string(given) : given;
}

condition negated(const condition& a) {
  return {!a.where, [=](const entity& row) { return !a.holds(row); }, a.shorthands};
}

std::set<std::string> shorthands_of(const condition& a, const condition& b) {
  std::set<std::string> all = a.shorthands;
  all.insert(b.shorthands.begin(), b.shorthands.end());
  return all;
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

  condition on_property() {
    if (one_in(random_, 8)) {
      return one_in(random_, 4) ? exists("Timestamp") : with_any_operator("Timestamp", recent_);
    }
    const std::string name = random_property_name(random_);
    const value operand = random_value(random_);
    switch (below(random_, 10)) {
      case 0:
      case 1: return any_element(name, operator_for(operand), operand);
      case 2: return exists(name);
      case 3: return is_between(name, operand, random_value(random_));
      case 4: return is_in(name, several(random_value));
      case 5:
      case 6: return compare(name, comparison::eq, operand);
      default: return with_any_operator(name, operand);
    }
  }

 private:
  comparison operator_for(const value& operand) {
    return static_cast<comparison>(below(random_, operand.type() == value_type::string ? 8 : 6));
  }

  condition with_any_operator(const std::string& name, const value& operand) {
    return compare(name, operator_for(operand), operand);
  }

  std::vector<value> several(const auto& draw) {
    std::vector<value> drawn(below(random_, 5));
    std::ranges::generate(drawn, [&] { return draw(random_); });
    return drawn;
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
    if (one_in(random_, 8)) return is_in(name, several(key));
    if (one_in(random_, 8)) {
      const std::string low = key(random_);
      return is_between(name, low, key(random_));
    }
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
  if (name == "Timestamp") return row.etag.is_any() ? value() : row.timestamp();
  return row[name];
}

std::optional<long double> number_in(const value& given) {
  if (const auto* small = given.get_if<std::int32_t>()) return *small;
  if (const auto* wide = given.get_if<std::int64_t>()) return static_cast<long double>(*wide);
  if (const auto* real = given.get_if<double>()) return *real;
  return std::nullopt;
}

rank rank_of(const value& given) {
  if (const auto* flag = given.get_if<bool>()) return {0, *flag ? 1 : 0, ""};
  if (const auto number = number_in(given)) return {1, *number, ""};
  if (const auto* text = given.get_if<std::string>()) return {2, 0, *text};
  if (const auto* time = given.get_if<datetime>()) return {3, time->time_since_epoch().count(), ""};
  if (const auto* id = given.get_if<guid>()) return {4, 0, to_string(*id)};
  const auto& bytes = given.as<binary>();
  return {5, 0, std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size())};
}

std::optional<std::string> compact_array(const value& array) {
  if (array == first_array) return R"(["a",3,"ab","a"])";
  if (array == second_array) return R"([true,3.0,null,["ab"],3.5,"é"])";
  const auto* text = array.get_if<std::string>();
  return text != nullptr && text->starts_with('[') ? std::optional(*text) : std::nullopt;
}

std::vector<value> elements_in(const value& array) {
  static const std::map<std::string, value> scalars = {
      {R"("a")", "a"}, {R"("ab")", "ab"}, {R"("é")", "é"}, {"true", true},
      {"3", 3},        {"3.0", 3.0},      {"3.5", 3.5},    {"256", 256}};
  const std::string text = compact_array(array).value_or("[]");
  std::istringstream items(text.substr(1, text.size() - 2));
  std::set<rank> seen;
  std::vector<value> elements;
  for (std::string item; std::getline(items, item, ',');) {
    const auto found = scalars.find(item);
    if (found != scalars.end() && seen.insert(rank_of(found->second)).second)
      elements.push_back(found->second);
  }
  return elements;
}

condition compare(const std::string& name, comparison op, const value& operand) {
  return {filter(name, op, operand),
          [=](const entity& row) { return evaluate(property_of(row, name), op, operand); }};
}

condition is_in(const std::string& name, const std::vector<value>& choices) {
  const auto holds = [=](const entity& row) {
    return std::ranges::any_of(choices, [&](const value& each) {
      return evaluate(property_of(row, name), comparison::eq, each);
    });
  };
  return {prop(name).in(choices), holds, {"in"}};
}

condition is_between(const std::string& name, const value& low, const value& high) {
  return {prop(name).between(low, high),
          both(compare(name, comparison::ge, low), compare(name, comparison::le, high)).holds,
          {"between"}};
}

condition exists(const std::string& name) {
  return {prop(name).exists(),
          [=](const entity& row) { return !property_of(row, name).is_null(); },
          {"exists"}};
}

condition both(const condition& a, const condition& b) {
  return {a.where && b.where, [=](const entity& row) { return a.holds(row) && b.holds(row); },
          shorthands_of(a, b)};
}

condition either(const condition& a, const condition& b) {
  return {a.where || b.where, [=](const entity& row) { return a.holds(row) || b.holds(row); },
          shorthands_of(a, b)};
}

condition any_element(const std::string& name, comparison op, const value& operand) {
  const auto holds = [=](const entity& row) {
    return std::ranges::any_of(elements_in(row[name]), [&](const value& element) {
      return evaluate(element, op, as_element(operand));
    });
  };
  return {filter::any_element(name, "x", {"x", op, operand}), holds};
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

condition random_property_condition(random_engine& random, datetime recent) {
  const condition made = condition_maker(random, awkward_key, recent).on_property();
  return one_in(random, 2) ? negated(made) : made;
}

condition random_condition(random_engine& random, const key_generator& partition_key,
                           datetime recent) {
  if (one_in(random, 8)) return {filter(), [](const entity& /*row*/) { return true; }};
  condition made = condition_maker(random, partition_key, recent).tree(3);
  if (one_in(random, 2)) made.where = filter::parse(to_string(made.where)).value();
  return made;
}

}  // namespace tablecast::testing
