#include "transaction/resolver.hpp"

#include "index/row_writer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tablecast {

using namespace std::chrono_literals;

// An attempt commits only through the `pool` object with which it began. So once that pool's queue
// has drained, or another leader has taken over, the stored record is the whole truth.
future<transaction_state> resolver::state_of(get_transaction_state asked) {
  const transaction_id& id = asked.transaction;
  if (under_way_.contains(id)) co_return transaction_state::under_way;
  const pool_ptr home = context_.map.pool(asked.deciding_pool);
  co_await home->confirm_leadership();
  const bool is_committed =
      co_await context_.workers.run([&] { return has_commit_record(home->data(), id); });
  co_return is_committed ? transaction_state::committed : transaction_state::aborted;
}

resolver::known_pool& resolver::know(const pool_ptr& home) {
  known_pool& known = pools_[home->id()];
  if (known.led.lock() != home) known = {home};
  return known;
}

// The next leader of a pool reads the records for itself.
void resolver::take_over(const pool_ptr& home, commit_record stored) {
  if (context_.map.find_pool(home->id()) != home) return;
  std::vector<commit_record>& records = know(home).records;
  records.push_back(std::move(stored));
  if (records.size() == 1) intents_.arrivals().notify_all();
}

// Thousands at once would hold up the pool's other writes.
void resolver::erase_soon(const pool_ptr& home, const transaction_id& finished) {
  constexpr std::uint64_t batch = 64;
  take_over(home, {finished, {}});
  if (++finished_ % batch == 0) context_.log.watch("erase commit records", erase_finished());
}

bool resolver::has_work() const {
  return !intents_.empty() ||
         std::ranges::any_of(pools_, [](const auto& each) { return !each.second.records.empty(); });
}

future<void> resolver::keep_resolving() {
  while (true) {
    co_await intents_.arrivals().wait_until(time_point::max(), stopping_,
                                            [this] { return has_work(); });
    co_await pause_for(100ms, stopping_);
    // A node that is out of reach must not hold up the next round.
    context_.log.watch("finish a transaction", resolve_round());
  }
}

future<void> resolver::keep_watching_pools() {
  while (true) {
    co_await pause_until_tick(context_.settings.upkeep.interval, stopping_);
    result<void> done = co_await load_new_pools().outcome();
    context_.log.note_outcome("read the commit records of a pool", done);
    if (context_.settings.read_only) continue;
    for (const pool_ptr& each : context_.map.pools()) {
      done = co_await erase_old_requests(each).cancelled_by(stopping_).outcome();
      context_.log.note_outcome("erase old request ids", done);
    }
  }
}

future<void> resolver::resolve_now() {
  co_await load_new_pools();
  const result<void> resolved = co_await resolve_round().outcome();
  co_await erase_finished();
  resolved.value();
}

future<void> resolver::load_new_pools() {
  for (const pool_ptr& home : context_.map.pools()) {
    if (know(home).is_loaded) continue;
    std::vector<commit_record> stored =
        co_await context_.workers.run([&] { return stored_commit_records(home->data()); });
    if (context_.map.find_pool(home->id()) == home) know(home).is_loaded = true;
    for (commit_record& each : stored) take_over(home, std::move(each));
  }
}

future<void> resolver::resolve_round() {
  std::vector<future<void>> work{erase_finished()};
  for (auto& [id, known] : pools_) {
    const pool_ptr home = known.led.lock();
    for (commit_record& each : std::exchange(known.records, {})) {
      if (home) work.push_back(complete(home, std::move(each)));
    }
  }
  for (const intent_set::intent_ptr& each : intents_.overdue(steady_now() - 500ms)) {
    if (being_resolved_.insert(each->key()).second) work.push_back(resolve(each));
  }
  return when_all(work);
}

future<void> resolver::resolve(intent_set::intent_ptr waiting) {
  const std::shared_ptr<void> end(nullptr,
                                  [&](void* /*none*/) { being_resolved_.erase(waiting->key()); });
  // A pool is removed only once it has no commit records, unless it is lost.
  auto state = transaction_state::aborted;
  const catalog_ptr catalog = context_.map.catalog();
  const pool_id deciding = waiting->deciding_pool;
  if (catalog->find_pool(deciding) != nullptr || deciding > catalog->last_id()) {
    state = co_await context_.nodes
                .ask<get_transaction_state>(context_.nodes.node_of(deciding), deciding,
                                            waiting->transaction)
                .cancelled_by(stopping_);
  }
  if (state == transaction_state::under_way) co_return;
  const finish_part asked{waiting->transaction, waiting->partition,
                          state == transaction_state::committed};
  co_await parts_.finish(asked);
}

future<void> resolver::complete(pool_ptr home, commit_record stored) {
  const result<void> applied = co_await parts_.apply_all(&stored).outcome();
  if (applied) stored.intents.clear();
  take_over(home, std::move(stored));
  applied.value();
}

future<void> resolver::erase_finished() {
  std::vector<future<void>> erasures;
  for (auto& [id, known] : pools_) {
    const auto rest = std::ranges::partition(
        known.records, [](const commit_record& each) { return !each.intents.empty(); });
    std::vector<commit_record> finished(rest.begin(), rest.end());
    known.records.erase(rest.begin(), rest.end());
    const pool_ptr home = known.led.lock();
    if (home && !finished.empty()) erasures.push_back(erase(home, std::move(finished)));
  }
  return when_all(erasures);
}

future<void> resolver::erase(pool_ptr home, std::vector<commit_record> finished) {
  co_await writes_.wait_for_backup(time_point::max(), stopping_);
  effects erasure;
  for (const commit_record& each : finished) erasure.changes.push_back(each.erasure());
  const result<void> erased = co_await home->apply(std::move(erasure)).outcome();
  if (erased) co_return;
  for (commit_record& each : finished) take_over(home, std::move(each));
  erased.value();
}

future<void> resolver::erase_old_requests(pool_ptr home) {
  while (!stopping_.stop_requested() && context_.map.find_pool(home->id()) == home) {
    const datetime from = know(home).requests_erased_before;
    const datetime now = context_.clock.confirmed_time();
    const datetime until =
        context_.nodes.is_in_cluster() ? know(home).cutoff.advance(now, steady_now()) : now;
    const std::vector<request_expiry> old = co_await context_.workers.run(
        [&] { return stored_request_expiries(home->data(), from, until); });
    if (old.empty()) co_return;

    effects erasure;
    std::map<table_id, internal_write> rows;
    for (const request_expiry& each : old) {
      erasure.changes.push_back(each.erasure());
      rows[shard_in(each.row).table].rows.push_back({each.row});
    }
    for (auto& [table, work] : rows) {
      if (!context_.map.find_table(table)) continue;
      std::ranges::sort(work.rows, {}, &internal_write::row::key);
      co_await write_to_owners(context_, context_.nodes.cluster().supervisor().term,
                               std::move(work));
    }
    co_await home->apply(std::move(erasure));
    // The next scan need not pass over what has just been deleted.
    if (context_.map.find_pool(home->id()) == home)
      know(home).requests_erased_before = old.back().time;
  }
}

}  // namespace tablecast
