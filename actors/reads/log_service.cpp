#include "reads/log_service.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace tablecast {

pool_ptr log_service::check_held(const log_part& part) const {
  return check_held(*context_.map.current(), part);
}

pool_ptr log_service::check_held(const routing_table& routes, const log_part& part) {
  const std::vector<region>& own = routes.ranges.coverage(part.table);
  for (const region& keys : part.held) {
    const auto above = std::ranges::upper_bound(own, keys.low, {}, &region::low);
    if (above == own.begin() || above[-1].high < keys.high) throw exception(moved_error());
  }
  const position& first = part.held.at(0).low;
  return routes.ranges.find({first.shard, first.partition_key})->home;
}

future<void> log_service::secure_position(table_id table, datetime position) const {
  if (!context_.map.catalog()->has_shared_logs()) return ready_future();
  std::map<pool_id, pool_ptr> homes;
  for (const auto& range : context_.map.ranges_in(region::of_table(table)))
    homes.try_emplace(range->home->id(), range->home);

  std::vector<future<void>> stored;
  stored.reserve(homes.size());
  for (const auto& [id, home] : homes) stored.push_back(home->secure_position(position));
  // A read changes nothing, whatever became of this write.
  return when_all(stored).transform<void>([](const result<void>& outcome) {
    if (outcome.error() != errc::outcome_unknown) return outcome;
    return result<void>(error(errc::unavailable, outcome.error().message()));
  });
}

future<void> log_service::sync_buffered_writes() const {
  return context_.settings.durability == durability::synced ? ready_future()
                                                            : sync_pools(context_.map.pools());
}

future<log_end> log_service::handle(get_log_end asked) {
  const auto log = context_.map.table(asked.part.table)->log;
  const log_end found{log->last_written(), log->last_begun()};
  check_held(asked.part);
  if (asked.must_sync) co_await sync_buffered_writes();
  co_return found;
}

future<read_log_entries::reply> log_service::handle(read_log_entries asked) {
  const auto log = context_.map.table(asked.part.table)->log;
  read_log_entries::reply piece{asked.through, {}};
  if (asked.how == log_read::resolved) {
    // A range that is still here once the log is closed takes the clock along if it leaves.
    log->close_through(asked.through);
    const pool_ptr first = check_held(asked.part);
    co_await secure_position(asked.part.table, asked.through);
    if (!first->is_replicated()) co_await first->secure_clock();
    piece.reached = std::min(asked.through, log->resolved());
  }
  check_held(asked.part);
  if (piece.reached <= asked.after) co_return piece;

  constexpr std::size_t piece_bytes = 500 << 10;
  std::size_t bytes = 0;
  datetime last;
  const auto add = [&](datetime position, std::string& stored) {
    if (std::exchange(last, position) != position && bytes >= piece_bytes) {
      piece.reached = position - ticks(1);
      return false;
    }
    bytes += piece.entries.emplace_back(std::move(stored)).size();
    return true;
  };
  co_await readers_.run_blocking([&] {
    const auto routes = context_.map.current();
    check_held(*routes, asked.part);
    log->read_stored(routes->all_pools(), asked.after, piece.reached, add);
  });

  check_held(asked.part);
  if (!asked.has_cursor && asked.after < context_.map.table(asked.part.table)->log_kept_after()) {
    // A follower may be ahead of this node's catalog, and asks again. A query must start afresh.
    throw exception(asked.how == log_read::resolved ? errc::moved : errc::snapshot_expired,
                    "the change log has been trimmed meanwhile");
  }
  if (asked.how == log_read::resolved && bytes > 0) co_await sync_buffered_writes();
  co_return piece;
}

// A range that leaves wakes the watchers, so it is looked for after the watch has begun.
future<void> log_service::handle(watch_log_entries asked) {
  const future<void> change = context_.map.table(asked.part.table)->log->watch(asked.after);
  check_held(asked.part);
  return change.cancelled_by(closing_);
}

future<std::optional<datetime>> log_service::handle(find_last_entry asked) {
  return readers_.run_blocking([this, asked] {
    const auto log = context_.map.table(asked.table)->log;
    return log->last_entry(context_.map.pools(), std::min(asked.through, log->resolved()));
  });
}

future<find_consumer_positions::reply> log_service::handle(find_consumer_positions asked) {
  return readers_.run_blocking([this, asked] {
    find_consumer_positions::reply found;
    for (const pool_ptr& home : context_.map.pools()) {
      for (const std::uint32_t each : asked.consumers)
        found[home->id()].push_back(home->consumers().find(each));
    }
    return found;
  });
}

future<std::optional<datetime>> log_service::handle(await_index_position asked) {
  const auto index = context_.map.table(asked.table)->find_index(asked.index);
  if (!index || index->record().is_dropped)
    throw exception(errc::unavailable, "the index has just been dropped or rebuilt");
  index->note_use(context_.clock.confirmed_time());

  const auto has_reached = [&] {
    if (!context_.nodes.is_supervisor())
      throw exception(errc::moved, "this node is not the supervisor");
    return index->is_followed_here() && index->has_reached(asked.position);
  };
  const bool came =
      co_await index->changes().wait_until(steady_now() + asked.wait, closing_, has_reached);
  if (came) co_return std::optional(index->progress().applied);

  // Then it cannot catch up before a node comes back. The reply is no `unavailable`, which would
  // pass for this node's own silence.
  if (const error problem = index->problem(); problem == errc::unavailable)
    throw exception(errc::in_use, problem.message());
  co_return std::optional<datetime>();
}

}  // namespace tablecast
