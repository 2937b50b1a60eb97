#include "index_planner.hpp"

#include "filter_node.hpp"
#include "index_key.hpp"
#include "sharding.hpp"

#include <algorithm>

namespace tablecast {
namespace {

using kind = filter::node::kind;

/// Beyond this, one part's values are not multiplied by the next one's.
constexpr std::size_t intervals_max = 4096;

/// What a filter allows one part of the key to be.
struct allowed {
  /// Of encodings. Disjoint and in order.
  std::vector<key_interval> intervals{{"", end_of_keys}};

  /// Whether each interval is exactly one value.
  bool are_values = false;
};

std::vector<key_interval> disjoint(std::vector<key_interval> intervals) {
  std::ranges::sort(intervals, {}, &key_interval::low);
  std::vector<key_interval> merged;
  for (key_interval& each : intervals) {
    if (each.low >= each.high) continue;
    if (merged.empty() || each.low >= merged.back().high) {
      merged.push_back(std::move(each));
    } else {
      merged.back().high = std::max(merged.back().high, each.high);
    }
  }
  return merged;
}

allowed equal_to(const value& operand) {
  std::vector<value> equals = {operand};
  // The filter rounds an Int64 before it compares it with a Double.
  if (const auto* whole = operand.get_if<std::int64_t>())
    equals.emplace_back(static_cast<double>(*whole));
  std::vector<key_interval> keys;
  for (const value& each : equals) {
    std::string encoded;
    append_key_part(encoded, value_view::of(each));
    keys.push_back(keys_under(encoded));
  }
  return {disjoint(std::move(keys)), true};
}

/// `narrowest` is the narrowest type that a stored number can have and still match the filter.
allowed allowed_by(const filter::node& compare, value_type narrowest) {
  const value_view operand = value_view::of(compare.operand);
  const key_interval same_kind = keys_of_kind(operand);
  switch (compare.op) {
    case comparison::eq: return equal_to(compare.operand);
    case comparison::starts_with: return {{keys_starting_with(operand.bytes)}};
    case comparison::gt:
    case comparison::ge: return {{{keys_around(operand).low, same_kind.high}}};
    case comparison::lt:
    case comparison::le:
      // A value of another kind, or a number narrower than the operand, always counts as less.
      if (is_number(operand.type) && operand.type > narrowest) break;
      return {{{"", keys_around(operand).high}, {same_kind.high, end_of_keys}}};
    case comparison::ne:
    case comparison::contains: break;
  }
  return {};
}

allowed allowed_by_both(allowed a, allowed b) {
  if (a.are_values || b.are_values) {
    const bool takes_a =
        a.are_values && (!b.are_values || a.intervals.size() <= b.intervals.size());
    return takes_a ? std::move(a) : std::move(b);
  }
  std::vector<key_interval> common;
  auto first = a.intervals.begin();
  auto second = b.intervals.begin();
  while (first != a.intervals.end() && second != b.intervals.end()) {
    common.push_back({std::max(first->low, second->low), std::min(first->high, second->high)});
    ++(first->high < second->high ? first : second);
  }
  return {disjoint(std::move(common))};
}

allowed allowed_by(const filter& where, key_part part, value_type narrowest = value_type::int32);

allowed allowed_by_all(const filter::node& all, key_part part, value_type narrowest) {
  for (const filter& operand : all.operands) {
    const filter::node& each = operand.root();
    const bool is_lower_bound = each.op == comparison::gt || each.op == comparison::ge;
    if (each.is == kind::compare && each.property == part.property && is_lower_bound &&
        is_number(each.operand.type())) {
      narrowest = std::max(narrowest, each.operand.type());
    }
  }
  allowed common;
  for (const filter& operand : all.operands) {
    allowed next = allowed_by(operand, part, narrowest);
    // Different elements of an array may meet different conditions, so only one of them counts.
    const bool is_open = !common.intervals.empty() && common.intervals[0].low.empty() &&
                         common.intervals[0].high == end_of_keys;
    if (!part.is_array || is_open || next.are_values) {
      common = allowed_by_both(std::move(common), std::move(next));
    }
  }
  return common;
}

allowed allowed_by(const filter& where, key_part part, value_type narrowest) {
  const filter::node& node = where.root();
  switch (node.is) {
    case kind::compare:
      if (part.is_array || node.property != part.property) break;
      return allowed_by(node, narrowest);
    case kind::any_element:
      if (!part.is_array || node.property != part.property) break;
      return allowed_by(node.operands[0], {node.variable});
    case kind::all_of: return allowed_by_all(node, part, narrowest);
    case kind::any_of: {
      allowed either{{}, true};
      for (const filter& operand : node.operands) {
        allowed next = allowed_by(operand, part, narrowest);
        either.are_values = either.are_values && next.are_values;
        std::ranges::move(next.intervals, std::back_inserter(either.intervals));
      }
      return {disjoint(std::move(either.intervals)), either.are_values};
    }
    case kind::negation: break;
  }
  return {};
}

std::vector<std::string> conditions_of(const filter& where) {
  if (where.root().is != kind::all_of) return {to_string(where)};
  std::vector<std::string> conditions;
  for (const filter& each : where.root().operands) conditions.push_back(to_string(each));
  std::ranges::sort(conditions);
  return conditions;
}

/// Narrows the plan's keys, part by part, for as long as each part has particular values.
void narrow(index_plan& plan, const index_options& definition, const filter& where) {
  for (const std::string& declared : definition.on) {
    const allowed next = allowed_by(where, key_part::of(declared));
    const bool fits = plan.keys.size() * next.intervals.size() <= intervals_max;
    if (fits) {
      std::vector<key_interval> longer;
      for (const key_interval& earlier : plan.keys) {
        for (const auto& [low, high] : next.intervals) {
          longer.push_back({earlier.low + low, earlier.low + high});
        }
      }
      plan.keys = std::move(longer);
    }
    if (fits && next.are_values) continue;
    plan.difference = "the filter does not say what " + declared + " equals";
    return;
  }
}

}  // namespace

index_plan plan_index(const index_shape& shape, const filter& where, const std::vector<seek>& seeks,
                      const table_record& table) {
  const index_options& definition = shape.definition();
  index_plan plan{.keys = {keys_under("")}, .partition_key = seeks.front().low.partition_key};
  if (definition.local && seeks.back().high.partition_key != plan.partition_key) {
    return {"it is local, and the filter does not name one partition"};
  }
  if (definition.per_tenant) {
    const std::string_view tenant = table.shard_key.shard_key_of(plan.partition_key);
    const auto is_tenants = [&](const seek& each) {
      return has_one_shard_key(table.shard_key, each) &&
             table.shard_key.shard_key_of(each.low.partition_key) == tenant;
    };
    if (!std::ranges::all_of(seeks, is_tenants)) {
      return {"it is per tenant, and the filter does not stay within one shard key"};
    }
    plan.keys = {keys_under(tenant_prefix(tenant))};
  }
  narrow(plan, definition, where);
  const std::vector<std::string> required = conditions_of(definition.where);
  if (!required.empty() && !std::ranges::includes(conditions_of(where), required)) {
    plan.difference = "the filter does not repeat its condition, " + to_string(definition.where);
  }
  return plan;
}

}  // namespace tablecast
