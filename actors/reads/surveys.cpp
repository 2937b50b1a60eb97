#include "reads/surveys.hpp"

#include "catalog/pool_owner.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>
#include <utility>

namespace tablecast {
namespace {

/// As configured, or else what the pool stores plus the free space on its disk.
std::uint64_t capacity_of(const pool_record& record, const pool& home) {
  if (record.settings.capacity > 0) return record.settings.capacity;
  std::error_code failure;
  const auto disk = std::filesystem::space(home.data().directory(), failure);
  return home.data().stored_bytes(column::rows, region::everything().keys()) +
         (failure ? 0 : disk.available);
}

/// Adds what the catalog says of each range, and leaves out those that it does not have.
void add_definitions(survey& seen, const catalog_snapshot& catalog) {
  std::erase_if(seen.pools, [&](const pool_report& each) { return !catalog.find_pool(each.id); });
  std::ranges::sort(seen.pools, {}, &pool_report::id);
  // Both sides of a failover may have told of a pool.
  const auto repeats = std::ranges::unique(seen.pools, {}, &pool_report::id);
  seen.pools.erase(repeats.begin(), repeats.end());
  if (!std::ranges::is_sorted(seen.ranges, {}, &range_report::span))
    std::ranges::sort(seen.ranges, {}, &range_report::span);

  std::shared_ptr<const table_record> table;
  for (range_report& range : std::exchange(seen.ranges, {})) {
    const range_span& span = range.span;
    if (!table || table->id != span.shard.table) table = catalog.find_table(span.shard.table);
    // It may just have been created, be being dropped, or have been seen on both sides of a move.
    if (!table || !std::ranges::binary_search(seen.pools, range.pool, {}, &pool_report::id))
      continue;
    const range_span* previous = seen.ranges.empty() ? nullptr : &seen.ranges.back().span;
    if (previous != nullptr && previous->extent().overlaps(span.extent())) continue;

    range.is_pinned = catalog.pin_of(*table, span).has_value();
    range.is_hashed = table->strategy == sharding::hash;
    range.may_join_previous = !range.start_is_fixed && previous != nullptr &&
                              previous->extent().high == span.first() &&
                              catalog.have_one_pin(*table, *previous, span);
    seen.ranges.push_back(std::move(range));
  }
}

}  // namespace

survey survey_own(const node_context& context, const region& keys,
                  const std::function<void(const range_map::range_ptr&, range_report&)>& measure) {
  const auto routes = context.map.current();
  survey seen{steady_now()};
  for (const auto& [id, home] : routes->pools) {
    const pool_record* record = routes->catalog->find_pool(id);
    if (record == nullptr) continue;
    seen.pools.push_back({id, record->settings.name, record->is_open(), capacity_of(*record, *home),
                          home->data().directory().string()});
  }
  for (const auto& range : routes->ranges.in(keys)) {
    range_report& report = seen.ranges.emplace_back(range_report{range->span(), range->home->id()});
    report.start_is_fixed = range->descriptor.start_is_fixed;
    report.queued_bytes = range->account->bytes();
    measure(range, report);
  }
  return seen;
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

// While all nodes are up, a pool that none tells of is being handed over, which takes a moment.
future<survey> cluster_surveys::layout(region keys) {
  using namespace std::chrono_literals;
  for (const time_point give_up = steady_now() + 2s;;) {
    const future<survey> asked = combine(context_.nodes.ask_all<describe_layout>(keys), keys);
    survey seen = co_await asked;
    if (std::ranges::all_of(seen.pools, &pool_report::is_reachable) ||
        !std::ranges::all_of(seen.nodes, &node_info::is_up) || steady_now() > give_up)
      co_return seen;
    co_await pause_for(20ms, std::stop_token());
  }
}

future<survey> cluster_surveys::load(std::chrono::milliseconds busy_for) {
  return combine(context_.nodes.ask_all<report_load>(busy_for), region::everything());
}

future<survey> cluster_surveys::combine(std::map<std::string, future<survey>> replies,
                                        region keys) {
  const cluster_map& cluster = context_.nodes.cluster();
  survey seen{steady_now()};
  for (const auto& [node, reply] : replies) {
    result<survey> told = co_await reply.outcome();
    const bool is_up = !told.error();
    if (node == context_.nodes.name()) {
      told.value();
    } else if (is_up && keys == region::everything()) {
      const std::lock_guard lock(mutex_);
      for (const pool_report& each : told->pools) last_bytes_.erase(each.id);
      for (const range_report& range : told->ranges)
        last_bytes_[range.pool][range.span] = range.stored_bytes;
    }
    if (!is_up) {
      // The others may have heard from it later than this node has.
      const future<void> refreshed = context_.nodes.refresh_map();
      co_await refreshed.ready_by(steady_now() + std::chrono::milliseconds(100));
    }
    survey part = is_up ? std::move(*told) : survey();
    std::ranges::move(part.pools, std::back_inserter(seen.pools));
    std::ranges::move(part.ranges, std::back_inserter(seen.ranges));
    if (!context_.nodes.is_in_cluster()) continue;
    const auto descriptor = cluster.descriptor_of(node);
    seen.nodes.push_back({node, descriptor ? descriptor->address : "", is_up,
                          is_up && node == cluster.supervisor().node});
  }
  if (context_.nodes.is_in_cluster()) add_missing_pools(seen, keys);
  add_definitions(seen, *context_.map.catalog());
  co_return seen;
}

// They are shown as they were last heard of.
void cluster_surveys::add_missing_pools(survey& seen, const region& keys) {
  std::set<pool_id> missing;
  for (const pool_record& each : context_.map.catalog()->pools()) {
    if (std::ranges::count(seen.pools, each.id, &pool_report::id) > 0) continue;
    missing.insert(each.id);
    seen.pools.push_back({each.id, each.settings.name, /*is_open=*/false, each.settings.capacity,
                          each.settings.directory.string(), /*is_reachable=*/false});
  }
  if (missing.empty()) return;

  const std::lock_guard lock(mutex_);
  for (const cluster_map::entry& range : context_.nodes.cluster().ranges_in(keys)) {
    if (!missing.contains(range.pool)) continue;
    range_report& report = seen.ranges.emplace_back(range_report{range.span(), range.pool});
    report.start_is_fixed = range.descriptor.start_is_fixed;
    // It may have been merged since.
    const auto& last = last_bytes_[range.pool];
    for (auto next = last.lower_bound({range.span().shard, range.span().start, ""});
         next != last.end() && range.span().extent().contains(next->first.first()); ++next) {
      report.stored_bytes += next->second;
    }
  }
}

future<statistics_by_table> cluster_surveys::statistics() {
  statistics_by_table all;
  for (const auto& [node, reply] : context_.nodes.ask_all<count_entities>()) {
    const result<statistics_by_table> told = co_await reply.outcome();
    // Other nodes have counted what it had, if they have taken its pools over.
    const auto is_its = [&node = node](const auto& each) { return each.second == node; };
    if (!told && std::ranges::none_of(context_.map.catalog()->leaders(), is_its)) continue;

    const std::lock_guard lock(mutex_);
    statistics_by_table& last = last_statistics_[node];
    if (told) last = *told;
    for (const auto& table : context_.map.tables()) {
      if (table->owner) continue;
      table_statistics part =
          last.contains(table->id) ? last[table->id] : table_statistics{0, false};
      part.is_exact = part.is_exact && told;
      all[table->id] += part;
    }
  }
  co_return all;
}

future<std::uint64_t> cluster_surveys::stored_bytes(column in, key_interval keys) {
  std::uint64_t bytes = 0;
  for (const auto& [node, reply] : context_.nodes.ask_all<measure_keys>(in, keys)) {
    const result<std::uint64_t> told = co_await reply.outcome();
    if (context_.log.note_outcome("measure a node's data", told)) bytes += *told;
  }
  co_return bytes;
}

}  // namespace tablecast
