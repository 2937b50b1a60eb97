#include "transaction/participant.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

task<void> participant::lock(terms* agreed, std::span<const transaction_part* const> parts,
                             time_point until) {
  lock_keys keys;
  keys.reserve(2 * parts.size());
  for (const transaction_part* each : parts) {
    const auto& [shard, partition_key] = each->partition;
    const bool locks_partition =
        context_.map.range_at(shard, partition_key)->rules.has_unique_local_index();
    if (locks_partition) agreed->tables_locked_by_partition.push_back(shard.table);
    add_locks(keys, shard, each->request, locks_partition);
  }
  agreed->lock = locks_.request(std::move(keys));
  if (agreed->lock->is_granted()) co_return;
  co_await agreed->lock->granted().ready_by(until, stopping_);
  if (stopping_.stop_requested()) throw exception(closed_error());
  if (!agreed->lock->is_granted())
    throw exception(errc::timed_out, "another transaction holds one of the entities");
}

future<participant::checked_part> participant::check(const terms& agreed, transaction_part part,
                                                     bool is_staged) {
  const auto step = std::make_shared<transaction_step>(agreed.transaction, agreed.deciding_pool,
                                                       std::move(part.partition));
  step->is_staged = is_staged;
  step->is_store_transaction = agreed.is_store_transaction;
  step->locks_partition =
      std::ranges::count(agreed.tables_locked_by_partition, step->partition.shard.table) > 0;
  step->unique_changes = std::move(part.unique_changes);

  const promise<checked_part> checked;
  const auto take = [checked, step](const result<etag>& outcome) {
    if (!is_verdict(outcome.error())) return checked.set(outcome.error());
    checked.set(checked_part{{outcome.error(), outcome ? *outcome : etag(), step->is_outdated,
                              std::move(step->unique_changes), std::move(step->found)},
                             step});
  };
  writes_.send_own(step->partition, {std::move(part.request), agreed.lock, step}, take);
  return checked.get_future();
}

future<prepare_parts::reply> participant::prepare(prepare_parts asked) {
  terms agreed{asked.transaction, asked.deciding_pool};
  std::vector<const transaction_part*> parts;
  for (const transaction_part& each : asked.parts) parts.push_back(&each);
  const time_point until = steady_now() + asked.wait;
  for (const transaction_part& each : asked.parts)
    co_await wait_for_index_room(context_.map.table(each.partition.shard.table), until, stopping_);
  co_await lock(&agreed, parts, until);

  std::vector<future<checked_part>> checks;
  for (transaction_part& each : asked.parts)
    checks.push_back(check(agreed, std::move(each), /*is_staged=*/false));
  prepare_parts::reply outcomes;
  for (const future<checked_part>& each : checks) {
    checked_part checked = co_await each;
    outcomes.push_back(std::move(checked.outcome));
  }
  co_return outcomes;
}

future<void> participant::finish_here(finish_part asked) {
  const bool must_wait = asked.is_committed && writes_.is_paused_for_backup();
  return must_wait ? finish_after_backup(std::move(asked)) : send_finish(asked);
}

future<void> participant::finish_after_backup(finish_part asked) {
  co_await writes_.wait_for_backup(time_point::max(), stopping_);
  co_await send_finish(asked);
}

future<void> participant::send_finish(const finish_part& asked) {
  using enum internal_write::kind;
  internal_write work{asked.is_committed ? apply_intent : discard_intent};
  work.rows.push_back({intent::key_of(asked.partition, asked.transaction)});
  const promise<void> finished;
  writes_.send_own(asked.partition, {std::move(work)}, finished);
  return finished.get_future();
}

future<void> participant::finish(finish_part asked) {
  const auto started = detail::capture<future<void>>([&] {
    const range_place place{asked.partition.shard, asked.partition.partition_key};
    if (context_.map.find_range(place)) return finish_here(std::move(asked));
    const std::string node = context_.nodes.owner_of(place).node;
    return context_.nodes.ask<finish_part>(node, std::move(asked));
  });
  return (started ? *started : future<void>(started.error()))
      .transform<void>([](const result<void>& outcome) -> result<void> {
        // Finishing can be repeated, so an unknown outcome is no worse than a refusal.
        if (outcome.error() == errc::outcome_unknown)
          return error(errc::unavailable, outcome.error().message());
        return outcome.error() == errc::table_not_found ? result<void>() : outcome;
      });
}

task<void> participant::apply_all(const commit_record* committed) {
  std::vector<position> left = committed->intents;
  for (retry_pace pace(/*awaits_supervisor=*/false); !left.empty();) {
    std::vector<future<void>> parts;
    parts.reserve(left.size());
    for (const position& each : left) parts.push_back(finish({committed->transaction, each, true}));

    error failure;
    std::vector<position> failed;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const result<void> applied = co_await parts[i].outcome();
      if (applied) continue;
      failure = applied.error();
      failed.push_back(std::move(left[i]));
    }
    left = std::move(failed);
    if (failure) co_await context_.nodes.pause_before_retry(&pace, failure);
  }
}

}  // namespace tablecast
