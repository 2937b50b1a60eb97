#include "planner.hpp"

#include <tablecast/limits.hpp>

#include "filter_node.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {
namespace {

/// An `and` of two `or`s multiplies their seeks. Past this, one side's seeks stand for both.
constexpr std::size_t product_max = 4096;

/// One more than the longest key has. An operand that is cut to this compares with every key as it
/// did before, and a bound has to be short enough for a continuation token to hold it.
constexpr std::size_t bound_bytes_max = (3 * limits::key_units_max) + 1;

struct interval {
  std::string low;
  std::string high = end_of_keys;

  bool empty() const { return low >= high; }
  bool is_whole() const { return low.empty() && high == end_of_keys; }
  bool is_single() const { return high == successor(low); }

  interval intersect(const interval& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
};

/// The keys whose PartitionKey and RowKey each lie in an interval.
struct box {
  interval partitions;
  interval rows;
};

using boxes = std::vector<box>;

interval interval_of(comparison op, const std::string& text) {
  switch (op) {
    case comparison::eq: return {text, successor(text)};
    case comparison::lt: return {"", text};
    case comparison::le: return {"", successor(text)};
    case comparison::gt: return {successor(text)};
    case comparison::ge: return {text};
    case comparison::starts_with: return {text, prefix_end(text)};
    case comparison::ne:
    case comparison::contains:
    case comparison::exists: break;
  }
  return {};
}

box box_of(const filter::node& compare) {
  const auto* text = compare.operand.get_if<std::string>();
  if (text == nullptr) return {};
  const interval keys = interval_of(compare.op, text->substr(0, bound_bytes_max));
  if (compare.property == partition_key_name) return {keys, {}};
  if (compare.property == row_key_name) return {{}, keys};
  return {};
}

bool is_everything(const box& keys) { return keys.partitions.is_whole() && keys.rows.is_whole(); }

boxes intersect(boxes left, boxes right) {
  if (std::ranges::any_of(right, is_everything)) return left;
  if (left.size() * right.size() > product_max) {
    const auto names_partition = [](const box& each) { return each.partitions.is_single(); };
    return std::ranges::all_of(left, names_partition) ? left : right;
  }
  boxes common;
  for (const box& a : left) {
    for (const box& b : right) {
      box both{a.partitions.intersect(b.partitions), a.rows.intersect(b.rows)};
      if (!both.partitions.empty() && !both.rows.empty()) common.push_back(std::move(both));
    }
  }
  return common;
}

boxes boxes_of(const filter& where) {
  const filter::node& node = where.root();
  boxes found{box{}};
  switch (node.is) {
    case filter::node::kind::compare: return {box_of(node)};
    case filter::node::kind::any_element:
    case filter::node::kind::member:
    case filter::node::kind::negation: break;
    case filter::node::kind::all_of:
      for (const filter& operand : node.operands) {
        found = intersect(std::move(found), boxes_of(operand));
      }
      break;
    case filter::node::kind::any_of:
      found.clear();
      for (const filter& operand : node.operands) {
        std::ranges::move(boxes_of(operand), std::back_inserter(found));
      }
      break;
  }
  return found;
}

seek seek_of(const box& keys) {
  const auto& [partitions, rows] = keys;
  if (partitions.is_single()) return {{partitions.low, rows.low}, {partitions.low, rows.high}};
  return {{partitions.low, ""}, {partitions.high, ""}};
}

std::string describe_bounds(std::string_view name, const std::string& low,
                            const std::string& high) {
  const auto bound = [](std::string_view text, std::string_view plain, std::string_view past) {
    const bool is_successor = text.ends_with('\0');
    if (is_successor) text.remove_suffix(1);
    return fmt::format(" {} {}", is_successor ? past : plain, excerpt(text));
  };
  std::string text(name);
  if (!low.empty()) text += bound(low, "from", "after");
  if (high != end_of_keys) text += bound(high, "before", "through");
  return text;
}

}  // namespace

std::vector<seek> plan_seeks(const filter& where) {
  std::vector<seek> seeks;
  for (const box& keys : boxes_of(where)) {
    if (!keys.partitions.empty() && !keys.rows.empty()) seeks.push_back(seek_of(keys));
  }
  std::ranges::sort(seeks, {}, &seek::low);
  std::vector<seek> disjoint;
  for (seek& each : seeks) {
    if (!disjoint.empty() && each.low <= disjoint.back().high) {
      disjoint.back().high = std::max(disjoint.back().high, each.high);
    } else {
      disjoint.push_back(std::move(each));
    }
  }
  return disjoint;
}

filter residual_filter(const filter& where) {
  const filter::node& node = where.root();
  box keys;
  const auto narrows_exactly = [&](const filter& each) {
    const filter::node& compare = each.root();
    if (compare.is != filter::node::kind::compare) return false;
    const auto [partitions, rows] = box_of(compare);
    keys = {keys.partitions.intersect(partitions), keys.rows.intersect(rows)};
    return !partitions.is_whole() || !rows.is_whole();
  };
  const bool are_exact = node.is == filter::node::kind::all_of
                             ? std::ranges::all_of(node.operands, narrows_exactly)
                             : narrows_exactly(where);
  return are_exact && (keys.partitions.is_single() || keys.rows.is_whole()) ? filter() : where;
}

access_kind access_of(const seek& planned) {
  const auto& [low, high] = planned;
  if (planned.is_point()) return access_kind::point;
  if (planned.is_in_one_partition()) {
    const bool whole = low.row_key.empty() && high.row_key == end_of_keys;
    return whole ? access_kind::partition : access_kind::row_range;
  }
  const bool whole = low == entity_key{} && high.partition_key == end_of_keys;
  return whole ? access_kind::table_scan : access_kind::partition_range;
}

std::string describe(const seek& planned) {
  const auto& [low, high] = planned;
  std::string partition = "PartitionKey " + excerpt(low.partition_key);
  switch (access_of(planned)) {
    case access_kind::point: return partition + ", RowKey " + excerpt(low.row_key);
    case access_kind::row_range:
      return partition + ", " + describe_bounds(row_key_name, low.row_key, high.row_key);
    case access_kind::partition: return partition;
    case access_kind::partition_range:
      return describe_bounds(partition_key_name, low.partition_key, high.partition_key);
    case access_kind::index:
    case access_kind::table_scan:
    case access_kind::nothing: break;
  }
  return "every key";
}

}  // namespace tablecast
