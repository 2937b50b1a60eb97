#include "index_planner.hpp"

#include "filter_node.hpp"
#include "rows/index_key.hpp"
#include "rows/sharding.hpp"
#include "validation.hpp"

#include <algorithm>
#include <set>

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

  /// Whether an entity that lacks the part, and so is not in the index, may match too.
  bool includes_absent = true;
};

bool is_open(const allowed& part) {
  return !part.intervals.empty() && part.intervals[0].low.empty() &&
         part.intervals[0].high == end_of_keys;
}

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

allowed allowed_by(const filter::node& compare) {
  const value_view operand = value_view::of(compare.operand);
  const auto only = [&](key_interval keys) {
    return allowed{{std::move(keys)}, compare.op == comparison::eq, /*includes_absent=*/false};
  };
  std::string encoded;
  switch (compare.op) {
    case comparison::eq: append_key_part(encoded, operand); return only(keys_under(encoded));
    case comparison::starts_with: return only(keys_starting_with(operand.bytes));
    case comparison::gt:
    case comparison::ge: return only({keys_around(operand).low, keys_of_kind(operand).high});
    case comparison::lt:
    case comparison::le: return only({keys_of_kind(operand).low, keys_around(operand).high});
    case comparison::ne:
    case comparison::contains:
    case comparison::exists: break;
  }
  return only({"", end_of_keys});
}

allowed allowed_by_both(allowed a, allowed b) {
  a.includes_absent = b.includes_absent = a.includes_absent && b.includes_absent;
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
  return {disjoint(std::move(common)), false, a.includes_absent};
}

allowed allowed_by(const filter& where, key_part part);

allowed allowed_by_all(const filter::node& all, key_part part) {
  allowed common;
  for (const filter& operand : all.operands) {
    allowed next = allowed_by(operand, part);
    // Different elements of an array may meet different conditions, so only one of them counts.
    if (!part.is_array || is_open(common) || next.are_values) {
      common = allowed_by_both(std::move(common), std::move(next));
    }
  }
  return common;
}

allowed allowed_by(const filter& where, key_part part) {
  const filter::node& node = where.root();
  switch (node.is) {
    case kind::compare:
      if (part.is_array || node.property != part.property) break;
      return allowed_by(node);
    case kind::any_element:
      if (!part.is_array || node.property != part.property) break;
      return allowed_by(node.operands[0], {node.variable});
    case kind::member: {
      if (node.property != part.property) break;
      allowed present = allowed_by(node.if_present(), part);
      present.includes_absent = !matches_nothing(node.if_absent());
      return present;
    }
    case kind::all_of: return allowed_by_all(node, part);
    case kind::any_of: {
      allowed either{{}, true, false};
      for (const filter& operand : node.operands) {
        allowed next = allowed_by(operand, part);
        either.are_values = either.are_values && next.are_values;
        either.includes_absent = either.includes_absent || next.includes_absent;
        std::ranges::move(next.intervals, std::back_inserter(either.intervals));
      }
      either.intervals = disjoint(std::move(either.intervals));
      return either;
    }
    case kind::negation: break;
  }
  return {};
}

std::set<std::string> conditions_of(const filter& where) {
  std::set<std::string> conditions{to_string(where)};
  if (where.root().is != kind::all_of) return conditions;
  for (const filter& each : where.root().operands) conditions.insert(to_string(each));
  return conditions;
}

/// Whether an entity that meets all the conditions is sure to match, as far as their text shows.
bool follows_from(const filter& wanted, const std::set<std::string>& conditions) {
  if (conditions.contains(to_string(wanted))) return true;
  const filter::node& node = wanted.root();
  const auto follows = [&](const filter& each) { return follows_from(each, conditions); };
  switch (node.is) {
    case kind::all_of: return std::ranges::all_of(node.operands, follows);
    case kind::any_of: return std::ranges::any_of(node.operands, follows);
    case kind::member: return follows(node.if_present());
    default: return false;
  }
}

/// Narrows the plan's keys, part by part, for as long as each part has particular values.
void narrow(index_plan& plan, const index_options& definition, const filter& where) {
  plan.prefixes = {plan.keys.front().low};
  for (const std::string& declared : definition.on) {
    const key_part part = key_part::of(declared);
    const allowed next = allowed_by(where, part);
    const bool are_earlier_parts_known = plan.known_parts == plan.may_lack.size();
    plan.may_lack.push_back(next.includes_absent && !is_system_property(part.property));
    if (!are_earlier_parts_known || plan.keys.size() * next.intervals.size() > intervals_max)
      continue;
    std::vector<key_interval> longer;
    for (const key_interval& earlier : plan.keys) {
      for (const auto& [low, high] : next.intervals)
        longer.push_back({earlier.low + low, earlier.low + high});
    }
    plan.keys = std::move(longer);
    plan.is_narrowed = plan.is_narrowed || !is_open(next);
    if (!next.are_values) continue;
    ++plan.known_parts;
    if (plan.keys.size() == 1) plan.prefixes.push_back(plan.keys.front().low);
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
  if (!follows_from(definition.where, conditions_of(where))) {
    plan.difference = "the filter does not repeat its condition, " + to_string(definition.where);
  }
  return plan;
}

}  // namespace tablecast
