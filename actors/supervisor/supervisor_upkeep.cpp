#include "supervisor/supervisor_upkeep.hpp"

#include <algorithm>
#include <memory>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

/// For a job that earns no rest by its time.
template <class T>
future<double> without_rest(const future<T>& job) {
  return job.template transform<double>([](const result<T>& outcome) {
    outcome.value();
    return 0.0;
  });
}

}  // namespace

future<void> supervisor_upkeep::mend_definitions() {
  for (const range_map::table_ptr& table : context_.map.tables()) {
    co_await expiry_.correct_end_of_rule(table);
    for (const index_record& index : table->indexes) {
      if (index.is_outdated) co_await indexes_.rebuild(table->id, index.id);
    }
  }
  co_await layout_.finish_removals();
}

future<void> supervisor_upkeep::run() {
  while (true) {
    co_await pause_until_tick(context_.settings.upkeep.interval, stopping_);
    std::erase_if(resting_until_, [](const auto& each) { return each.second <= steady_now(); });
    // A change whose outcome was unknown may have brought an index.
    runner_.reconcile();
    start_when_rested(job_kind::mend, no_table, 0ms,
                      [this] { return without_rest(mend_definitions()); });
    for (const range_map::table_ptr& table : context_.map.tables()) look_after(table);
  }
}

void supervisor_upkeep::look_after(const range_map::table_ptr& table) {
  const upkeep_options& rules = context_.settings.upkeep;
  const table_id id = table->id;
  for (const std::shared_ptr<live_index>& index : table->live_indexes) {
    const index_record& record = index->record();
    if (index->state() == index_state::stale && !record.is_outdated) {
      // By the table, since each rebuilt index has a new id.
      start_when_rested(job_kind::rebuild, id, rules.stale_after,
                        [this, id, stale = record.id] { return rebuild(id, stale); });
    } else if (record.is_dropped && index->state() == index_state::ready) {
      start_when_rested(job_kind::forget, record.id, 0ms, [this, id, dropped = record.id] {
        return without_rest(indexes_.forget_dropped(id, dropped));
      });
    }
  }
  for (const index_record& each : table->indexes) {
    if (!each.is_replacement || each.is_dropped ||
        table->find_index(each.id)->state() != index_state::ready)
      continue;
    start_when_rested(job_kind::replace, each.id, 0ms, [this, id, built = each.id] {
      return without_rest(indexes_.finish_replacement(id, built));
    });
  }
  if (table->expiry.is_set())
    start_when_rested(job_kind::sweep, id, rules.sweep_interval, [this, id] { return sweep(id); });
  if (table->feed) {
    // Each move leads to a trim, whose tombstone slows the log's readers for a while.
    // A test's clock can pass the retention at any moment.
    const auto rest = std::min<std::chrono::milliseconds>(10min, table->feed->retention / 4);
    start_when_rested(job_kind::advance_horizon, id, context_.settings.clock ? 0ms : rest,
                      [this, table] { return without_rest(feeds_.advance_horizon(table)); });
  }
}

// While its last batch hangs with a disk, the next index might hang too, and the one after that.
future<double> supervisor_upkeep::rebuild(table_id table, table_id index) {
  co_await runner_.await_batch(index);
  co_await indexes_.rebuild(table, index);
  co_return 0.0;
}

future<double> supervisor_upkeep::sweep(table_id table) {
  const sweep_expired asked{table};
  const double share_kept = co_await expiry_.handle(asked);
  co_await expiry_.finish_change(table);
  co_return share_kept;
}

void supervisor_upkeep::start_when_rested(job_kind kind, table_id id,
                                          std::chrono::milliseconds least_rest,
                                          std::function<future<double>()> job) {
  const job_key key(kind, id, least_rest);
  if (resting_until_.try_emplace(key, time_point::max()).second)
    context_.log.watch("finish the upkeep of a table", run_job(key, std::move(job)));
}

future<void> supervisor_upkeep::run_job(job_key key, std::function<future<double>()> job) {
  // Searching a large table for a few expired entities then takes a fiftieth of a core at most.
  // Resting for the deletions too would let each sweep leave more for the next, without end.
  constexpr int rest_per_work = 50;
  const time_point began = steady_now();
  const result<double> share_in_vain = co_await job().outcome();
  const auto rest = floor<std::chrono::milliseconds>(
      (steady_now() - began) * (share_in_vain ? *share_in_vain * rest_per_work : 1));
  resting_until_[key] = steady_now() + std::max(std::get<std::chrono::milliseconds>(key), rest);
  share_in_vain.value();
}

}  // namespace tablecast
