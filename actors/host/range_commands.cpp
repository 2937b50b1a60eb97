#include "host/range_commands.hpp"

#include "rows/sharding.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

constexpr const char* on_request = "by hand";
constexpr const char* for_a_merge = "to merge by hand";

[[noreturn]] void refuse_change(std::string problem) {
  throw exception(errc::invalid_argument, std::move(problem));
}

/// A range may start at a key that no entity can have: one with banned characters, or one that is a
/// character longer than the longest.
void check_boundary(std::string_view key) {
  constexpr std::size_t character_units_max = 2;
  const auto units = utf16_length(key);
  if (!units || *units > limits::key_units_max + character_units_max)
    check_key(partition_key_name, key).value();
}

void check_one_pin(const catalog_snapshot& catalog, const table_record& table, const range_span& a,
                   const range_span& b) {
  if (catalog.have_one_pin(table, a, b)) return;
  throw exception(errc::in_use, fmt::format("lookup map {} needs the boundary at {}",
                                            table.lookup_map, excerpt(b.start)));
}

}  // namespace

position range_commands::position_meant(std::string_view name, const range_key& key) const {
  const auto table = context_.map.table_or_index(name);
  if (key.shard >= table->shards)
    refuse_change(fmt::format("table {} has no shard {}", table->name, *key.shard));
  if (table->owner) {
    auto bytes = from_hex(key.partition_key);
    if (!bytes || *bytes >= end_of_keys)
      refuse_change("an index's keys are given in hexadecimal, below ff");
    return {{table->id, 0}, std::move(*bytes)};
  }

  check_boundary(key.partition_key);
  const auto shard =
      key.shard ? static_cast<shard_id>(*key.shard) : shard_of(*table, key.partition_key);
  if (shard) return {{table->id, *shard}, key.partition_key};
  throw exception(errc::not_found, "nothing with the shard key of " + excerpt(key.partition_key) +
                                       " has been written yet");
}

future<range_claim> range_commands::claim_current(std::function<range_span()> find) {
  while (true) {
    const range_span span = find();
    std::optional<range_claim> held = co_await changes_.claim(span, /*may_wait=*/true);
    if (held && find() == span) co_return std::move(*held);
  }
}

future<range_claim> range_commands::claim_range_at(const position& key) {
  return claim_current(
      [this, key] { return context_.map.range_at(key.shard, key.partition_key)->span(); });
}

// In a cluster the range may be on another node by then, so the caller's router does the repeating.
future<void> range_commands::until_not_cancelled(std::function<future<void>()> attempt) const {
  constexpr int tries_max = 100;
  for (int tries = 1;; ++tries) {
    const result<void> outcome = co_await attempt().outcome();
    if (outcome.error() != errc::moved || context_.nodes.is_in_cluster()) co_return outcome.value();
    if (tries == tries_max) throw exception(errc::unavailable, outcome.error().message());
  }
}

future<void> range_commands::handle(split_range asked) {
  return until_not_cancelled([this, asked] { return try_split(asked); });
}

future<void> range_commands::handle(merge_ranges asked) {
  return until_not_cancelled([this, asked] { return try_merge(asked); });
}

future<void> range_commands::handle(move_range asked) {
  return until_not_cancelled([this, asked] { return try_move(asked); });
}

future<void> range_commands::handle(apply_decision asked) {
  const result<void> applied = co_await try_decision(asked).outcome();
  if (!is_overtaken(applied.error())) applied.value();
}

future<void> range_commands::try_split(split_range asked) {
  const position cut = position_meant(asked.table, asked.at);
  const range_claim held = co_await claim_range_at(cut);
  if (held.span().start == cut.partition_key)
    throw exception(errc::already_exists,
                    "a range already starts at " + excerpt(asked.at.partition_key));
  const std::vector<std::string> cuts(1, cut.partition_key);
  co_await changes_.split(held, cuts, /*are_fixed=*/true, on_request);
}

// If the range before the boundary is on another node, this takes the one after it there, and
// leaves the merge to that node.
future<void> range_commands::gather_across_nodes(position boundary) {
  const range_place below{boundary.shard, boundary.partition_key, /*is_below=*/true};
  if (context_.map.find_range(below)) co_return;

  const range_claim held = co_await claim_range_at(boundary);
  co_await context_.nodes.refresh_map().ready_by(steady_now() + std::chrono::seconds(1));
  const cluster_map::entry before = context_.nodes.owner_of(below);
  const catalog_ptr catalog = context_.map.catalog();
  check_one_pin(*catalog, *held.table, before.span(), held.span());
  if (!catalog->may_hold(*held.table, {boundary.shard, before.span().start, held.span().end},
                         before.pool))
    refuse_change(
        "the range before the boundary is on a pool that it has to leave; try again later");
  co_await changes_.move(held, 0, before.pool, for_a_merge);
  throw exception(moved_error());
}

future<void> range_commands::try_merge(merge_ranges asked) {
  const position boundary = position_meant(asked.table, asked.at);
  const std::string& key = boundary.partition_key;
  const auto no_boundary = [&] {
    return exception(errc::not_found, "no two ranges meet at " + excerpt(key));
  };
  if (key.empty()) throw no_boundary();
  co_await gather_across_nodes(boundary);

  range_claim held = co_await claim_current([&] {
    const auto before = context_.map.find_range({boundary.shard, key, /*is_below=*/true});
    if (!before) throw exception(moved_error());
    return range_span{boundary.shard, before->span().start,
                      context_.map.range_at(boundary.shard, key)->span().end};
  });
  if (held.ranges.size() != 2) throw no_boundary();
  const catalog_ptr catalog = context_.map.catalog();
  check_one_pin(*catalog, *held.table, held.ranges[0].span(), held.ranges[1].span());

  // The smaller one moves, unless the larger is on a pool that it has to leave.
  const pool_ptr target =
      std::ranges::max(held.ranges, {}, [&](const hosted_range& range) {
        return std::pair(catalog->may_hold(*held.table, held.span(), range.home->id()),
                         range.stored_bytes());
      }).home;
  for (std::size_t i = 0; i < held.ranges.size(); ++i) {
    co_await changes_.move(held, i, target->id(), for_a_merge);
    held.ranges[i].home = target;
  }
  co_await changes_.merge(held, on_request);
}

future<void> range_commands::try_move(move_range asked) {
  const pool_record target = context_.map.catalog()->pool(asked.pool);
  const position inside = position_meant(asked.table, asked.inside);
  const range_claim held = co_await claim_range_at(inside);

  const catalog_ptr catalog = context_.map.catalog();
  if (!catalog->may_hold(*held.table, held.span(), target.id)) {
    const auto pin = catalog->pin_of(*held.table, held.span());
    if (!pin) refuse_change("pool " + target.settings.name + " is drained or reserved");
    throw exception(errc::in_use,
                    fmt::format("lookup map {} pins the range to pool {}; edit the map",
                                held.table->lookup_map, catalog->pool(*pin).settings.name));
  }
  co_await changes_.move(held, 0, target.id, on_request);
}

future<void> range_commands::try_decision(apply_decision asked) {
  const decision& decided = asked.decided;
  const std::optional<range_claim> held = co_await changes_.claim(decided.span, asked.may_wait);
  if (!held) co_return;

  const catalog_ptr catalog = context_.map.catalog();
  const hosted_range& first = held->ranges.front();
  const auto may_join = [&](const hosted_range& range) {
    return range.home == first.home && !range.descriptor.start_is_fixed &&
           catalog->have_one_pin(*held->table, first.span(), range.span());
  };
  if (held->ranges.size() > 1) {
    if (decided.kind == event_kind::merge &&
        std::all_of(held->ranges.begin() + 1, held->ranges.end(), may_join))
      co_await changes_.merge(*held, decided.reason);
  } else if (decided.kind == event_kind::split) {
    co_await changes_.split(*held, decided.cuts, /*are_fixed=*/false, decided.reason);
  } else if (decided.kind == event_kind::move &&
             catalog->may_hold(*held->table, first.span(), decided.target)) {
    co_await changes_.move(*held, 0, decided.target, decided.reason);
  }
}

}  // namespace tablecast
