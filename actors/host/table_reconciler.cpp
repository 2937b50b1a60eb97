#include "host/table_reconciler.hpp"

#include "catalog/coverage.hpp"
#include "host/log_trimming.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

upkeep_options upkeep_for(const node_context& context) {
  upkeep_options rules = context.settings.upkeep;
  // The index actors are on the supervisor's node, and writers on others cannot wait for them.
  if (context.nodes.is_in_cluster()) rules.backlog_max = std::numeric_limits<std::uint64_t>::max();
  return rules;
}

/// What one pool has of some shards.
struct pool_share {
  pool_ptr home;
  std::vector<range_descriptor> stored;
  std::vector<range_descriptor> unclaimed;
  std::vector<intent> intents;
};

}  // namespace

// An index's table comes before its owner lists it, and goes after that has stopped to.
future<void> table_reconciler::reconcile(catalog_ptr catalog, table_id id) {
  if (const auto record = catalog->find_table(id)) {
    for (const index_record& index : record->indexes) co_await reconcile_one(catalog, index.id);
  }
  co_await reconcile_one(catalog, id);
  std::vector<range_map::table_ptr> orphans;
  for (const auto routes = context_.map.current(); const auto& [owned, each] : routes->tables) {
    if (each->owner == id && !catalog->find_table(owned)) orphans.push_back(each);
  }
  for (const range_map::table_ptr& each : orphans) co_await withdraw(each);
}

future<void> table_reconciler::reconcile_one(catalog_ptr catalog, table_id id) {
  const auto record = catalog->find_table(id);
  const range_map::table_ptr before = context_.map.find_table(id);
  if (!record) {
    if (before) co_await withdraw(before);
    co_return;
  }

  const region keys = region::of_table(id);
  const bool has_new_rules = before && !before->has_rules_of(*record);
  range_locks::handle departures;
  range_locks::handle arrivals;
  if (has_new_rules) {
    const error reason(errc::moved, "the table's definition changed; try again");
    departures = co_await moves_.departures.acquire(keys, reason);
    arrivals = co_await moves_.arrivals.acquire(keys);
  }

  const auto after = before ? std::make_shared<served_table>(*before)
                            : std::make_shared<served_table>(*record, context_.clock);
  after->adopt(*record, *catalog, upkeep_for(context_));
  if (has_new_rules) co_await change_rules(before, after);
  if (!before || after->shards > before->shards) {
    co_await serve_shards(catalog, after, before ? before->shards : 0);
    // Its followers have yet to watch the nodes of the new shards.
    if (before) after->log->mark();
  } else {
    routes_.update([&](routing_table& routes) { routes.put(after); });
  }

  if (after->feed) after->feed_cursor->advance_to(after->feed->horizon);
  // Calls under way still hold the previous definition, which must not keep the log.
  if (before && before->feed && !after->feed) before->feed_cursor->release();
  if (!has_new_rules) co_return;
  arrivals.reset();
  departures.reset();
  co_await trim_unneeded(context_, after);
}

// Afterwards every write has either ended, or follows the new rules.
future<void> table_reconciler::change_rules(range_map::table_ptr before,
                                            range_map::table_ptr after) {
  // What a move left in the log is followed by writes that were not logged.
  if (!before->rules().log && after->rules().log)
    co_await trim_log(context_, before, change_log::position_max);
  for (const auto& index : before->live_indexes) {
    if (std::ranges::count(after->live_indexes, index) == 0) index->retire();
  }

  const region keys = region::of_table(after->id);
  std::vector<hosted_range> ranges;
  std::map<pool_id, pool_ptr> homes;
  for (const auto& range : context_.map.ranges_in(keys)) {
    ranges.push_back({range->descriptor, range->home, after->rules()});
    homes[range->home->id()] = range->home;
  }
  co_await partitions_.replace(keys, std::move(ranges));
  partitions_.intents().mark_inherited(keys);
  // The writes in the queues have told their own callers how they ended.
  for (const auto& [id, home] : homes) co_await home->apply().ready_by(time_point::max());

  // Writes that began while the table had no rule were not registered, and have ended by now.
  after->live_expiry->adopt(after->expiry);
  if (!after->expiry.previous) co_return;
  // The sweep that follows must find every entity that was written under the previous rule.
  co_await context_.workers.run([&] { after->live_expiry->wait_for_renewals(); });
}

future<void> table_reconciler::serve_shards(catalog_ptr catalog, range_map::table_ptr table,
                                            std::uint32_t first_shard) {
  const region keys = region::of_shards(table->id, first_shard, table->shards);
  const std::vector<placed_range> initial = initial_ranges_in(*catalog, keys);

  std::vector<pool_share> shares;
  co_await context_.workers.run([&] {
    const region from_there{keys.low, region::of_table(table->id).high};
    for (const pool_ptr& home : context_.map.pools())
      shares.push_back({home, home->stored_ranges(from_there), home->unclaimed_of(initial),
                        stored_intents(home->data(), keys)});
  });

  const write_rules rules = table->rules();
  std::vector<hosted_range> ranges;
  std::vector<future<void>> claims;
  for (const auto& [home, stored, unclaimed, intents] : shares) {
    effects claim = claim_of(unclaimed);
    for (const range_descriptor& range : unclaimed) ranges.push_back({range, home, rules});
    for (const range_descriptor& range : stored) {
      // Format 1 stored a new shard's range first, and a crash could leave it without its shard.
      if (!keys.contains(range.span.first())) {
        erase_descriptor(claim, range);
        continue;
      }
      ranges.push_back({range, home, rules});
      partitions_.intents().replace(range.span, intents);
    }
    if (!claim.empty()) claims.push_back(home->apply_eventually(std::move(claim)));
  }
  std::ranges::sort(ranges, {}, &hosted_range::span);
  std::vector<range_span> spans;
  std::ranges::transform(ranges, std::back_inserter(spans), &hosted_range::span);
  check_pools_agree(overlap_fault(*table, spans));

  // A pool that fails or hangs owes its claim, which then precedes any write to these ranges.
  const future<void> claimed = when_all(claims);
  co_await claimed.ready_by(steady_now() + std::chrono::seconds(1));
  context_.log.watch("store the first ranges of a table", claimed);
  co_await partitions_.replace(keys, std::move(ranges), table);
}

future<void> table_reconciler::withdraw(range_map::table_ptr table) {
  const region keys = region::of_table(table->id);
  const range_locks::handle departures = co_await moves_.departures.acquire(keys, dropped_error());
  const range_locks::handle arrivals = co_await moves_.arrivals.acquire(keys);

  routes_.update([&](routing_table& routes) { routes.erase(*table); });
  for (const auto& index : table->live_indexes) index->retire();
  table->log->wake_followers();
  co_await partitions_.replace(keys, std::vector<hosted_range>());
  // What a pool owes overtakes its queue, where the table's last writes may still be.
  std::vector<future<void>> drains;
  for (const pool_ptr& home : context_.map.pools()) drains.push_back(home->apply());
  co_await when_all(drains).ready_by(time_point::max());

  // The table is gone, whether or not its rows are. A pool that fails owes their erasure.
  const result<void> erased = co_await erase_data(table->id).outcome();
  context_.log.note_outcome("erase the rows of a dropped table", erased);
}

future<void> table_reconciler::erase_data(table_id id) {
  std::vector<future<void>> erasures;
  for (const pool_ptr& home : context_.map.pools())
    erasures.push_back(home->apply_eventually(moves_.erase_table(home->id(), id)));
  return when_all(erasures);
}

}  // namespace tablecast
