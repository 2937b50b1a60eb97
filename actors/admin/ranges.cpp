#include "admin/ranges.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {
namespace {

/// Rewrites the descriptors of ranges that stay on their pool, and hands them to new actors.
void redivide(node& store, const claim& held, const std::vector<range_descriptor>& after) {
  const hosted_range& first = held.ranges.front();
  effects change;
  effects undo;
  for (const hosted_range& range : held.ranges) erase_descriptor(change, range.descriptor);
  for (const range_descriptor& range : after) {
    put_descriptor(change, range);
    erase_descriptor(undo, range);
  }
  for (const hosted_range& range : held.ranges) put_descriptor(undo, range.descriptor);
  first.home->apply_or_undo(std::move(change), std::move(undo));

  std::vector<hosted_range> successors;
  successors.reserve(after.size());
  for (const range_descriptor& range : after)
    successors.push_back({range, first.home, first.rules});
  store.supervisor.replace(held.span().extent(), std::move(successors));
}

}  // namespace

std::optional<claim> claim_span(node& store, const range_span& span, patience when_taken) {
  claim held{when_taken == patience::wait ? store.reservations.reserve(span.extent())
                                          : store.reservations.try_reserve(span.extent()),
             nullptr,
             {}};
  if (!held.reserved) return std::nullopt;
  held.reserved->check_wanted();
  held.table = store.map.table(span.shard.table);
  for (const auto& range : store.map.ranges_in(span.extent())) held.ranges.push_back(*range);
  const auto has_gap = [](const hosted_range& a, const hosted_range& b) {
    return a.span().end != b.span().start;
  };
  if (std::ranges::adjacent_find(held.ranges, has_gap) != held.ranges.end()) return std::nullopt;
  if (held.ranges.empty() || held.span() != span) return std::nullopt;
  return held;
}

bool may_hold(const node& store, const table_record& table, const range_span& span, pool_id home) {
  const auto pin = store.lookups.pool_for(table, span);
  if (pin) return *pin == home;
  // A caller that has no claim may be looking at a pool that has since been removed.
  const auto pool = detail::capture<pool_record>([&] { return store.pools.record(home); });
  return pool && pool->is_open();
}

void split_range(node& store, const claim& held, const std::vector<std::string>& cuts,
                 bool are_fixed, std::string reason) {
  std::vector<range_descriptor> pieces = {held.ranges.front().descriptor};
  for (const std::string& cut : cuts) {
    range_span rest = pieces.back().span;
    rest.start = pieces.back().span.end = cut;
    pieces.push_back({std::move(rest), are_fixed});
  }
  redivide(store, held, pieces);

  std::string place = excerpt(cuts.front());
  if (cuts.size() == 2) place += " and " + excerpt(cuts.back());
  if (cuts.size() > 2) place += fmt::format(" and {} more keys", cuts.size() - 1);
  store.report({0,
                {},
                event_kind::split,
                held.table->name,
                fmt::format("split {} at {}", describe(*held.table, held.span()), place),
                std::move(reason)});
}

void merge_ranges(node& store, const claim& held, std::string reason) {
  redivide(store, held, {{held.span(), held.ranges.front().descriptor.start_is_fixed}});
  store.report({0,
                {},
                event_kind::merge,
                held.table->name,
                fmt::format("merged {} ranges into {}", held.ranges.size(),
                            describe(*held.table, held.span())),
                std::move(reason)});
}

std::string describe(const table_record& table, const range_span& span) {
  std::string shard = fmt::format("shard {}", span.shard.shard);
  if (table.shards > 1 && span.is_whole_shard()) return shard;
  return fmt::format("{}[{}, {})", table.shards > 1 ? shard + " " : "",
                     span.start.empty() ? "start" : excerpt(span.start),
                     span.end == end_of_keys ? "end" : excerpt(span.end));
}

}  // namespace tablecast
