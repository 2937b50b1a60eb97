#include "balancer/surveyor.hpp"

#include "range_reader.hpp"

#include <algorithm>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

bool has_one_pin(const node& store, const table_record& table, const range_span& a,
                 const range_span& b) {
  const auto pin = store.lookups.pool_for(table, {a.shard, a.start, b.end});
  return store.lookups.pool_for(table, a) == pin && store.lookups.pool_for(table, b) == pin;
}

/// Calls `measure` with each of this node's ranges, and its report.
survey survey_with(const node& store, const region& keys, auto measure) {
  survey seen{load_meter::clock::now()};
  for (const pool_record& each : store.pools.records()) {
    const auto home = detail::capture<pool_ptr>([&] { return store.pools.at(each.id); });
    if (!home) continue;
    seen.pools.push_back({each.id, each.settings.name, each.is_open(), store.pools.capacity(each),
                          (*home)->data().directory().string()});
  }
  for (const auto& range : store.map.ranges_in(keys)) {
    range_report report{range->span(), range->home->id()};
    report.start_is_fixed = range->descriptor.start_is_fixed;
    report.queued_bytes = range->account->bytes();
    measure(range, report, seen.now);
    seen.ranges.push_back(std::move(report));
  }
  return seen;
}

/// Adds what the other nodes see, and what the definitions say of each range.
survey completed(const node& store, survey seen, const region& keys, bool measures_load) {
  if (store.peers) {
    store.peers->extend(seen, keys, measures_load);
    std::ranges::sort(seen.pools, {}, &pool_report::id);
    std::ranges::sort(seen.ranges, {}, &range_report::span);
  }
  range_map::table_ptr table;
  for (range_report& range : std::exchange(seen.ranges, {})) {
    const range_span& span = range.span;
    if (!table || table->id != span.shard.table) table = store.map.find_table(span.shard.table);
    // It may just have been created, be being dropped, or have been seen on both sides of a move.
    if (!table || !std::ranges::binary_search(seen.pools, range.pool, {}, &pool_report::id))
      continue;
    const range_span* previous = seen.ranges.empty() ? nullptr : &seen.ranges.back().span;
    if (previous != nullptr && previous->extent().overlaps(span.extent())) continue;
    range.is_pinned = store.lookups.pool_for(*table, span).has_value();
    range.is_hashed = table->strategy == sharding::hash;
    range.may_join_previous = !range.start_is_fixed && previous != nullptr &&
                              previous->extent().high == span.first() &&
                              has_one_pin(store, *table, *previous, span);
    seen.ranges.push_back(std::move(range));
  }
  return seen;
}

}  // namespace

survey survey_own_layout(const node& store, const region& keys) {
  return survey_with(store, keys, [](const auto& range, range_report& report, auto /*now*/) {
    report.stored_bytes = range->stored_bytes();
    report.totals = range->meter->totals();
  });
}

survey survey_layout(const node& store, const region& keys) {
  return completed(store, survey_own_layout(store, keys), keys, /*measures_load=*/false);
}

survey within_reach(survey seen) {
  std::erase_if(seen.pools, [](const pool_report& each) { return !each.is_reachable; });
  bool follows_a_gap = false;
  for (range_report& range : std::exchange(seen.ranges, {})) {
    const bool is_kept = std::ranges::binary_search(seen.pools, range.pool, {}, &pool_report::id);
    if (std::exchange(follows_a_gap, !is_kept)) range.may_join_previous = false;
    if (is_kept) seen.ranges.push_back(std::move(range));
  }
  return seen;
}

survey surveyor::take(time_point idle_until) {
  return within_reach(
      completed(store_, take_own(idle_until), region::everything(), /*measures_load=*/true));
}

survey surveyor::take_own(time_point idle_until) {
  std::map<range_span, size_estimate> sizes;
  const region all = region::everything();
  survey seen = survey_with(store_, all, [&](const auto& range, range_report& report, auto now) {
    report.load = range->meter->take(now, idle_until, rules_.interval / 2);
    const size_estimate& size =
        sizes.emplace_hint(sizes.end(), report.span, estimate_size(range, now))->second;
    report.stored_bytes = size.stored_bytes;
    report.middle_partition = size.middle_partition;

    const auto limit = static_cast<double>(rules_.split_rate);
    if (!report.load || report.load->operations_per_second <= limit) return;
    const range_reader rows(range);
    if (report.span.start.empty())
      report.first_partition = rows.edge_partition(direction::ascending);
    if (report.span.end == end_of_keys) {
      report.last_partition = rows.edge_partition(direction::descending);
    }
  });
  sizes_ = std::move(sizes);
  return seen;
}

surveyor::size_estimate surveyor::estimate_size(const range_map::range_ptr& range, time_point now) {
  const std::uint64_t written = range->meter->totals().written_bytes;
  if (const auto known = sizes_.find(range->span()); known != sizes_.end()) {
    const size_estimate& last = known->second;
    const std::uint64_t growth_max = std::min<std::uint64_t>(rules_.split_size / 16, 1 << 20);
    if (written - last.written_bytes <= growth_max && now - last.taken_at < 1min) return last;
  }
  size_estimate size{now, written, range->stored_bytes()};
  if (size.stored_bytes > rules_.split_size) {
    size.middle_partition = range_reader(range).middle_partition();
  }
  return size;
}

void carry_out(node& store, const decision& decided, patience when_taken) {
  if (store.peers && !store.map.find_range({decided.span.shard, decided.span.start}))
    return store.peers->carry_out(decided, when_taken);
  carry_out_here(store, decided, when_taken);
}

void carry_out_here(node& store, const decision& decided, patience when_taken) try {
  std::optional<claim> held = claim_span(store, decided.span, when_taken);
  if (!held) return;
  hosted_range& first = held->ranges.front();
  if (decided.kind == event_kind::merge) {
    const auto may_join = [&](const hosted_range& range) {
      return range.home == first.home && !range.descriptor.start_is_fixed &&
             has_one_pin(store, *held->table, first.span(), range.span());
    };
    if (held->ranges.size() < 2) return;
    if (!std::all_of(held->ranges.begin() + 1, held->ranges.end(), may_join)) return;
    merge_ranges(store, *held, decided.reason);
  } else if (held->ranges.size() != 1) {
    return;
  } else if (decided.kind == event_kind::split) {
    split_range(store, *held, decided.cuts, /*are_fixed=*/false, decided.reason);
  } else if (may_hold(store, *held->table, first.span(), decided.target)) {
    move_range(store, *held, first, decided.target, decided.reason);
  }
} catch (const exception& thrown) {
  if (!is_overtaken(thrown.error())) throw;
}

}  // namespace tablecast
