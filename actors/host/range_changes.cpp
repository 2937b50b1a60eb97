#include "host/range_changes.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tablecast {

future<std::optional<range_claim>> range_changes::claim(range_span span, bool may_wait) {
  const region keys = span.extent();
  range_claim held{locks_.try_acquire(keys), nullptr, {}};
  if (!held.turn && may_wait) held.turn = co_await locks_.acquire(keys);
  if (!held.turn) co_return std::optional<range_claim>();
  held.turn->check_wanted();

  held.table = context_.map.table(span.shard.table);
  for (const auto& range : context_.map.ranges_in(keys)) held.ranges.push_back(*range);
  const auto has_gap = [](const hosted_range& a, const hosted_range& b) {
    return a.span().end != b.span().start;
  };
  const bool is_whole = !held.ranges.empty() && held.span() == span &&
                        std::ranges::adjacent_find(held.ranges, has_gap) == held.ranges.end();
  co_return is_whole ? std::optional(std::move(held)) : std::nullopt;
}

future<void> range_changes::report(event_kind kind, const table_record& table, std::string action,
                                   std::string reason) const {
  return context_.report({0, {}, kind, table.name, std::move(action), std::move(reason)});
}

// Rewrites the descriptors of ranges that stay on their pool, and hands them to new actors.
future<void> range_changes::redivide(range_claim held, std::vector<range_descriptor> after) {
  context_.on_work(actor_kind::host);
  const hosted_range& first = held.ranges.front();
  effects change;
  effects undo;
  std::vector<hosted_range> successors;
  for (const hosted_range& range : held.ranges) erase_descriptor(change, range.descriptor);
  for (const range_descriptor& range : after) {
    put_descriptor(change, range);
    erase_descriptor(undo, range);
    successors.push_back({range, first.home, held.table->rules()});
  }
  for (const hosted_range& range : held.ranges) put_descriptor(undo, range.descriptor);

  const region keys = held.span().extent();
  co_await first.home->apply_or_undo(std::move(change), std::move(undo));
  co_await partitions_.replace(keys, std::move(successors));
}

future<void> range_changes::split(range_claim held, std::vector<std::string> cuts, bool are_fixed,
                                  std::string reason) {
  std::vector<range_descriptor> pieces(1, held.ranges.front().descriptor);
  for (const std::string& cut : cuts) {
    range_span rest = pieces.back().span;
    rest.start = pieces.back().span.end = cut;
    pieces.push_back({std::move(rest), are_fixed});
  }
  co_await redivide(held, std::move(pieces));

  std::string place = excerpt(cuts.front());
  if (cuts.size() == 2) place += " and " + excerpt(cuts.back());
  if (cuts.size() > 2) place += fmt::format(" and {} more keys", cuts.size() - 1);
  const std::string action =
      fmt::format("split {} at {}", describe(*held.table, held.span()), place);
  co_await report(event_kind::split, *held.table, action, reason);
}

future<void> range_changes::merge(range_claim held, std::string reason) {
  const std::vector<range_descriptor> whole(
      1, {held.span(), held.ranges.front().descriptor.start_is_fixed});
  co_await redivide(held, whole);
  const std::string action = fmt::format("merged {} ranges into {}", held.ranges.size(),
                                         describe(*held.table, held.span()));
  co_await report(event_kind::merge, *held.table, action, reason);
}

future<void> range_changes::move(range_claim held, std::size_t range, pool_id target,
                                 std::string reason) {
  const hosted_range& moved = held.ranges.at(range);
  if (moved.home->id() == target) co_return;
  const pool_record destination = context_.map.catalog()->pool(target);
  co_await handovers_.move(held.turn, moved, destination);
  const std::string action =
      fmt::format("moved {} from {} to {}", describe(*held.table, moved.span()), moved.home->name(),
                  destination.settings.name);
  co_await report(event_kind::move, *held.table, action, reason);
}

}  // namespace tablecast
