#include "model/reshaping.hpp"

#include <algorithm>
#include <array>

namespace tablecast::testing {
namespace {

/// Comes and goes, unlike the pools in the store's options.
constexpr const char* guest_pool = "guest";

bool is_refusal(errc code) {
  constexpr std::array refusals = {errc::not_found, errc::already_exists, errc::in_use,
                                   errc::invalid_argument};
  return std::ranges::count(refusals, code) > 0;
}

}  // namespace

reshaper::reshaper(const scenario& setup)
    : layout_(setup.layout), partition_key_(setup.partition_key), pools_(setup.settings.pools) {}

void reshaper::reshape(const store& tables, random_engine& random) {
  const admin layout = tables.admin();
  const auto start_change = [&] {
    if (layout_.sharding == sharding::lookup && one_in(random, 4)) return edit_map(layout, random);
    if (pools_.size() > 1 && one_in(random, 4)) return change_pools(layout, random);
    return change_ranges(layout, random);
  };
  for (pending<void>& started : std::array{start_change(), start_change()}) {
    const result<void> outcome = started.wait();
    if (!is_refusal(outcome.error().code())) outcome.value();
  }
  observe(tables);
}

void reshaper::observe(const store& tables) {
  for (const event& each : tables.admin().events(last_event_).value()) {
    require(each.kind != event_kind::failure, to_string(each));
    ++events_[each.kind];
    last_event_ = each.number;
  }
  check_placement(tables.admin());
}

void reshaper::check_placement(const admin& layout) const {
  const std::vector<range_info> ranges = layout.ranges(scenario_table).value();
  const store_status status = layout.status().value();
  for (const pool_info& pool : status.pools) {
    for (const range_info& range : ranges) {
      if (range.pool != pool.name) continue;
      require(!pool.is_drained, "a drained pool is empty");
      require(!pool.is_reserved || range.is_pinned, "a reserved pool holds only what is pinned");
    }
  }
  // A suffix's shard cannot be told from outside.
  if (layout_.sharding != sharding::lookup) return;
  if (layout_.shard_key.taken == shard_key_rule::part::suffix) return;
  const lookup_map map = layout.get_map(scenario_table).value();
  for (const auto& [shard_key, pool] : map.entries) {
    const auto next = std::ranges::upper_bound(ranges, shard_key, {}, &range_info::start);
    require(std::prev(next)->pool == pool, "a shard key is on the pool that the map names");
  }
}

pending<void> reshaper::change_ranges(const admin& layout, random_engine& random) const {
  const std::vector<range_info> ranges = layout.ranges(scenario_table).value();
  const std::string key = partition_key_(random);
  const std::size_t roll = ranges.empty() ? 0 : below(random, 4);
  if (roll == 0) return layout.async().split(scenario_table, one_in(random, 4) ? key + " " : key);
  if (roll == 1) return layout.async().move(scenario_table, key, any_pool(random));
  const range_info& chosen = pick(random, ranges);
  const range_key start(chosen.start, chosen.shard);
  if (roll == 2) return layout.async().merge(scenario_table, start);
  return layout.async().move(scenario_table, start, any_pool(random));
}

pending<void> reshaper::change_pools(const admin& layout, random_engine& random) const {
  const std::string pool = any_pool(random);
  switch (below(random, 6)) {
    case 0: return layout.async().add_pool({guest_pool});
    case 1: return layout.async().drain_pool(guest_pool);
    case 2: return layout.async().remove_pool(guest_pool);
    case 3: return layout.async().drain_pool(pool, one_in(random, 3));
    case 4: return layout.async().reserve_pool(pool, one_in(random, 3));
    default: return layout.async().rebalance();
  }
}

pending<void> reshaper::edit_map(const admin& layout, random_engine& random) const {
  const auto pool_or_none = [&] { return one_in(random, 2) ? "" : any_pool(random); };
  if (one_in(random, 5)) return layout.async().assign_default(scenario_table, pool_or_none());
  std::vector<assignment> edits(1 + below(random, 3));
  for (auto& [shard_key, pool] : edits) {
    shard_key = layout_.shard_key.shard_key_of(partition_key_(random));
    pool = pool_or_none();
  }
  return layout.async().assign(scenario_table, edits);
}

std::string reshaper::any_pool(random_engine& random) const {
  return pools_.size() > 1 && one_in(random, 4) ? guest_pool : pick(random, pools_).name;
}

}  // namespace tablecast::testing
