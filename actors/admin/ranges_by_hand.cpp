#include <tablecast/limits.hpp>

#include "admin/by_hand.hpp"
#include "admin/ranges.hpp"
#include "sharding.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tablecast::by_hand {
namespace {

constexpr const char* reason = "by hand";

[[noreturn]] void refuse_change(std::string problem) {
  throw exception(errc::invalid_argument, std::move(problem));
}

/// A range may start at a key that no entity can have: one with banned characters, or one that is
/// a character longer than the longest.
void check_boundary(std::string_view key) {
  constexpr std::size_t character_units_max = 2;
  const auto units = utf16_length(key);
  if (!units || *units > limits::key_units_max + character_units_max) {
    check_key(partition_key_name, key).value();
  }
}

position position_meant(const node& store, std::string_view name, const range_key& key) {
  const auto table = store.map.table_or_index(name);
  if (key.shard >= table->shards) {
    refuse_change(fmt::format("table {} has no shard {}", table->name, *key.shard));
  }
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

/// Claims the span that `find` gives, which may change while the claim waits its turn.
claim claim_current(node& store, auto find) {
  while (true) {
    const range_span span = find();
    auto held = claim_span(store, span, patience::wait);
    if (held && find() == span) return std::move(*held);
  }
}

claim claim_range_at(node& store, const position& key) {
  return claim_current(store,
                       [&] { return store.map.range_at(key.shard, key.partition_key)->span(); });
}

void check_one_pin(const node& store, const table_record& table, const range_span& both,
                   const std::array<range_span, 2>& parts) {
  const auto pin = store.lookups.pool_for(table, both);
  for (const range_span& part : parts) {
    if (store.lookups.pool_for(table, part) == pin) continue;
    throw exception(errc::in_use, fmt::format("lookup map {} needs the boundary at {}",
                                              table.lookup_map, excerpt(parts[1].start)));
  }
}

/// If the range before the boundary is on another node, takes the one after it there, and leaves
/// the merge to that node.
void gather_across_nodes(node& store, const position& boundary) {
  const range_place below{boundary.shard, boundary.partition_key, /*is_below=*/true};
  if (store.map.find_range(below)) return;
  claim held = claim_range_at(store, boundary);
  if (const auto before = store.peers->find_range(below)) {
    const range_span both{boundary.shard, before->span().start, held.span().end};
    check_one_pin(store, *held.table, both, {before->span(), held.span()});
    if (!may_hold(store, *held.table, both, before->pool))
      refuse_change(
          "the range before the boundary is on a pool that it has to leave; try again later");
    move_range(store, held, held.ranges.front(), before->pool, "to merge by hand");
  }
  throw exception(moved_error());
}

}  // namespace

void split(node& store, std::string_view table, const range_key& at) {
  const position cut = position_meant(store, table, at);
  const claim held = claim_range_at(store, cut);
  if (held.span().start == cut.partition_key) {
    throw exception(errc::already_exists, "a range already starts at " + excerpt(at.partition_key));
  }
  split_range(store, held, {cut.partition_key}, /*are_fixed=*/true, reason);
}

void merge(node& store, std::string_view table, const range_key& at) {
  const position boundary = position_meant(store, table, at);
  const shard_ref shard = boundary.shard;
  const std::string& key = boundary.partition_key;
  const auto no_boundary = [&] {
    return exception(errc::not_found, "no two ranges meet at " + excerpt(key));
  };
  if (key.empty()) throw no_boundary();
  gather_across_nodes(store, boundary);
  claim held = claim_current(store, [&] {
    return range_span{shard, store.map.range_before(shard, key)->span().start,
                      store.map.range_at(shard, key)->span().end};
  });
  if (held.ranges.size() != 2) throw no_boundary();

  check_one_pin(store, *held.table, held.span(), {held.ranges[0].span(), held.ranges[1].span()});
  // The smaller one moves, unless the larger is on a pool that it has to leave.
  const pool_id target =
      std::ranges::max(held.ranges, {}, [&](const hosted_range& range) {
        return std::pair(may_hold(store, *held.table, held.span(), range.home->id()),
                         range.stored_bytes());
      }).home->id();
  for (hosted_range& range : held.ranges)
    move_range(store, held, range, target, "to merge by hand");
  merge_ranges(store, held, reason);
}

void move(node& store, std::string_view table, const range_key& inside, std::string_view pool) {
  const pool_record target = store.pools.record(pool);
  claim held = claim_range_at(store, position_meant(store, table, inside));
  if (!may_hold(store, *held.table, held.span(), target.id)) {
    const auto pin = store.lookups.pool_for(*held.table, held.span());
    if (!pin) refuse_change("pool " + target.settings.name + " is drained or reserved");
    throw exception(errc::in_use,
                    fmt::format("lookup map {} pins the range to pool {}; edit the map",
                                held.table->lookup_map, store.pools.record(*pin).settings.name));
  }
  move_range(store, held, held.ranges.front(), target.id, reason);
}

}  // namespace tablecast::by_hand
