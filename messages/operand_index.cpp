#include "operand_index.hpp"

#include "filter_node.hpp"

#include <algorithm>
#include <bit>
#include <queue>
#include <tuple>

namespace tablecast {
namespace {

using interval = operand_index::interval;

/// By property.
using interval_map = std::map<std::string_view, interval>;

value_type family_of(value_type type) { return is_number(type) ? value_type::float64 : type; }

value_type family_of(const interval& values) {
  return family_of(values.low.is_null() ? values.high.type() : values.low.type());
}

bool is_below(const value& a, const value& b) {
  return std::is_lt(compare_values(value_view::of(a), value_view::of(b)));
}

/// Notes bounds that every match of `condition` is within. Where there are several, any will do.
void add_bounds(const filter& condition, interval_map& bounds) {
  const filter::node& node = condition.root();
  if (node.is == filter::node::kind::member && matches_nothing(node.if_absent()))
    return add_bounds(node.if_present(), bounds);
  if (node.is == filter::node::kind::all_of) {
    for (const filter& each : node.operands) add_bounds(each, bounds);
  }
  const value_view operand = value_view::of(node.operand);
  if (node.is != filter::node::kind::compare || node.op == comparison::ne ||
      node.op >= comparison::contains || !std::is_eq(compare_values(operand, operand)))
    return;

  const auto [place, is_new] = bounds.try_emplace(node.property);
  interval& values = place->second;
  if (!is_new && family_of(values) != family_of(operand.type)) return;
  if (node.op != comparison::lt && node.op != comparison::le) values.low = node.operand;
  if (node.op != comparison::gt && node.op != comparison::ge) values.high = node.operand;
  // No text holds this byte.
  if (node.op == comparison::starts_with) values.high = std::string(operand.bytes) + '\xff';
}

/// The operands whose intervals hold one value may all have to be tested.
std::size_t cost_of_deepest_overlap(const std::vector<interval>& sorted) {
  const auto ends_later = [](const interval* a, const interval* b) {
    return !b->high.is_null() && (a->high.is_null() || is_below(b->high, a->high));
  };
  std::priority_queue<const interval*, std::vector<const interval*>, decltype(ends_later)> open;
  std::size_t cost = 0;
  std::size_t deepest = 0;
  for (const interval& next : sorted) {
    for (; !open.empty() && is_below(open.top()->high, next.low); open.pop())
      cost -= cost_of(*open.top()->operand);
    open.push(&next);
    deepest = std::max(deepest, cost += cost_of(*next.operand));
  }
  return deepest;
}

}  // namespace

std::partial_ordering compare_values(value_view a, value_view b) {
  if (a.type != b.type) {
    return is_number(a.type) && is_number(b.type) ? exact_number(a) <=> exact_number(b)
                                                  : std::partial_ordering::unordered;
  }
  switch (a.type) {
    case value_type::int32: return a.read<std::int32_t>() <=> b.read<std::int32_t>();
    case value_type::int64: return a.read<std::int64_t>() <=> b.read<std::int64_t>();
    case value_type::float64: return a.read<double>() <=> b.read<double>();
    case value_type::datetime: return a.read<datetime>() <=> b.read<datetime>();
    default: return a.bytes <=> b.bytes;
  }
}

// An operand that bounds several properties goes under the one whose bounds the fewest others
// share.
operand_index::operand_index(const std::vector<filter>& operands) {
  const auto name_of = [](const interval_map::value_type& bounded) {
    return std::tuple(bounded.first, value_view::of(bounded.second.low).bytes,
                      value_view::of(bounded.second.high).bytes);
  };
  std::vector<interval_map> bounds(operands.size());
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::size_t> uses;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    add_bounds(operands[i], bounds[i]);
    for (const auto& each : bounds[i]) ++uses[name_of(each)];
  }

  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto best = std::ranges::min_element(bounds[i], {}, [&](const auto& each) {
      return std::pair(uses.at(name_of(each)),
                       each.second.low.is_null() || each.second.high.is_null());
    });
    if (best == bounds[i].end()) {
      unindexed_.push_back(&operands[i]);
      cost_ += cost_of(operands[i]);
    } else {
      const interval& values = best->second;
      intervals_[std::string(best->first)][family_of(values)].push_back(
          {values.low, values.high, &operands[i]});
    }
  }

  for (auto& [property, by_family] : intervals_) {
    for (auto& [family, sorted] : by_family) {
      std::ranges::sort(sorted, [](const interval& a, const interval& b) {
        return !b.low.is_null() && (a.low.is_null() || is_below(a.low, b.low));
      });
      for (std::size_t i = 1; i < sorted.size(); ++i) {
        const std::size_t earlier = sorted[i - 1].highest;
        const bool is_higher =
            sorted[i].high.is_null() || is_below(sorted[earlier].high, sorted[i].high);
        sorted[i].highest = is_higher ? i : earlier;
      }
      cost_ += std::bit_width(sorted.size()) + cost_of_deepest_overlap(sorted);
    }
  }
}

bool operand_index::any_of(const property_reader& property, const operand_test& test) const {
  for (const auto& [name, by_family] : intervals_) {
    const value_view stored = property(name);
    const auto found = by_family.find(family_of(stored.type));
    if (found == by_family.end()) continue;
    const std::vector<interval>& sorted = found->second;
    const auto starts_by = [&](const interval& each) {
      return each.low.is_null() || std::is_lteq(compare_values(value_view::of(each.low), stored));
    };
    const auto reaches = [&](const interval& each) {
      return each.high.is_null() || std::is_gteq(compare_values(value_view::of(each.high), stored));
    };
    for (auto next = std::ranges::partition_point(sorted, starts_by);
         next != sorted.begin() && reaches(sorted[(--next)->highest]);) {
      if (reaches(*next) && test(*next->operand)) return true;
    }
  }
  return std::ranges::any_of(unindexed_, [&](const filter* each) { return test(*each); });
}

}  // namespace tablecast
