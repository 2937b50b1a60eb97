#include "host/host_upkeep.hpp"

#include "host/log_trimming.hpp"

#include <fmt/format.h>

#include <chrono>
#include <vector>

namespace tablecast {

using namespace std::chrono_literals;

future<survey> host_upkeep::handle(report_load asked) {
  const range_locks::handle turn = co_await sampling_.acquire();
  const time_point idle_until = steady_now() - asked.busy_for;
  survey seen = co_await context_.workers.run([&] { return sampler_.take(idle_until); });
  co_return seen;
}

future<void> host_upkeep::run() {
  while (true) {
    co_await pause_until_tick(context_.settings.upkeep.interval, stopping_);
    const auto exists = [&](table_id table) { return context_.map.find_table(table) != nullptr; };
    const result<void> looked = co_await context_.workers
                                    .run([&] {
                                      problems_.look(context_);
                                      source_.cursors.close_unwanted(exists);
                                    })
                                    .outcome();
    context_.log.note_outcome("look for problems", looked);
    if (context_.settings.read_only) continue;

    context_.log.watch("give space back",
                       compactions_.compact_where_needed(context_.map.replicas()));
    for (const range_map::table_ptr& table : context_.map.tables()) {
      probe_pools_in_doubt(table->log);
      context_.log.watch("trim a change log", trim_if_due(table));
    }
    std::erase_if(
        trims_, [&](const auto& each) { return !exists(each.first) && !each.second.is_under_way; });
  }
}

// The table may write nothing more to a pool that failed, so its followers cannot wait for that.
void host_upkeep::probe_pools_in_doubt(const std::shared_ptr<change_log>& log) const {
  const auto routes = context_.map.current();
  for (const pool_id id : log->pools_in_doubt()) {
    const auto note = [log, id](const error& failure) {
      if (!failure) log->note_recovered(id);
    };
    routes->pools.contains(id) ? routes->pools.at(id)->commits().submit({{}, nullptr, 0, note})
                               : note({});
  }
}

// Each trim leaves a tombstone that slows the log's readers until the next flush.
future<void> host_upkeep::trim_if_due(range_map::table_ptr table) {
  constexpr std::uint64_t worthwhile_bytes = 4 << 20;
  trim_history& last = trims_[table->id];
  const trim_history next{steady_now(), table->log->written_bytes(), table->log->unneeded_through(),
                          table->feed ? table->feed->horizon : datetime()};
  // A table that no longer logs its writes may still have entries from the time when it did.
  const bool is_worthwhile = !table->rules().log || next.horizon != last.horizon ||
                             next.at - last.at >= 10min ||
                             next.written_bytes - last.written_bytes >= worthwhile_bytes;
  if (last.is_under_way || next.through <= last.through || !is_worthwhile) co_return;

  last.is_under_way = true;
  const result<void> trimmed = co_await trim_log(context_, table, next.through).outcome();
  last.is_under_way = false;
  trimmed.value();
  last = next;
}

future<void> host_upkeep::handle(trim_logs /*asked*/) {
  std::vector<future<void>> trims;
  for (const range_map::table_ptr& table : context_.map.tables())
    trims.push_back(trim_log(context_, table, table->log->unneeded_through()));
  return when_all(trims);
}

future<void> host_upkeep::handle(check_pool_removable asked) {
  // A move that began before the drain may not have written to the pool yet.
  co_await moves_.departures.wait_for_earlier(region::everything());
  co_await handovers_.resolve_within_node();
  const result<void> resolved = co_await context_.nodes.ask_here<resolve_transactions>().outcome();
  context_.log.note_outcome("finish a transaction", resolved);
  co_await check_pool_is_empty(asked.pool);

  const pool_ptr home = context_.map.pool(asked.pool);
  const bool has_no_readers = co_await home->wait_for_readers(steady_now() + 3s, stopping_);
  if (has_no_readers) co_return;
  throw exception(errc::in_use,
                  fmt::format("pool {} is still being read by a query's loop that began before the "
                              "drain; remove it when that has ended",
                              home->name()));
}

future<void> host_upkeep::check_pool_is_empty(pool_id id) {
  const pool_ptr home = context_.map.pool(id);
  const bool is_drained = context_.map.catalog()->pool(id).is_drained;
  const auto erase_unneeded_log = [&] {
    effects erasure;
    for (const table_id each : home->stored_tables()) {
      const auto table = context_.map.find_table(each);
      // If the table has no range here, the entries have gone with their ranges.
      const bool is_here = table && !context_.map.current()->ranges.coverage(each).empty();
      erasure.append(is_here ? table->log->erasure_in(*home, table->log->unneeded_through())
                             : effects{{{column::log, change_log::keys_of(each)}}, {}});
    }
    home->apply(std::move(erasure)).get();
    return home->is_empty();
  };
  if (is_drained) {
    const bool is_empty = co_await context_.workers.run(erase_unneeded_log);
    if (is_empty) co_return;
  }
  throw exception(
      errc::in_use,
      fmt::format("pool {} must be drained, and its change log consumed, before it is removed",
                  home->name()));
}

}  // namespace tablecast
