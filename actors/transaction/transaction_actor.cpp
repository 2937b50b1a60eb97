#include "transaction/transaction_actor.hpp"

#include "transaction/attempt.hpp"
#include "transaction/rival_search.hpp"

#include <chrono>
#include <utility>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

class transaction_actor final : public actor, public transaction_messages {
 public:
  transaction_actor(const node_context& context, write_path& writes, data_source& source,
                    pool_context& pools)
      : context_(context),
        writes_(writes),
        parts_(context, writes, pools.locks, stopping()),
        recovery_(context, writes, pools.intents, parts_, stopping()),
        rivals_(context, source, stopping()) {}

  void start() {
    context_.log.watch("finish transactions", recovery_.keep_resolving());
    context_.log.watch("look after the records of transactions", recovery_.keep_watching_pools());
  }

  void on_stop() override { context_.log.watch("let transactions end", drain()); }

  future<std::vector<etag>> handle(run_transaction asked) override {
    const counted running(*this);
    std::vector<shard_ref> shards;
    for (const transaction_request::part& each : asked.request.parts) {
      const result<shard_ref> shard =
          co_await writes_.place(each.table, each.writes, asked.due, stopping()).outcome();
      if (!shard) throw exception(each.blame(shard.error()));
      shards.push_back(*shard);
    }
    transaction_plan plan(std::move(asked.request), shards);
    const transaction_limits limits{asked.due, asked.refusal_to_commit, asked.refusal_to_commit};
    co_return co_await run(plan, limits);
  }

  future<void> handle(divert_write asked) override {
    const counted running(*this);
    write_job& job = *asked.job;
    const transaction_limits limits{
        job.due(), [&] { return job.has_ended() ? detail::cancelled_error() : error(); },
        [&] { return job.begin() ? error() : detail::cancelled_error(); },
        [&] { asked.turn.reset(); }};
    result<etag> outcome = co_await run_in_turn(asked, limits).outcome();
    job.answer(std::move(outcome));
  }

  future<transaction_state> handle(get_transaction_state asked) override {
    return recovery_.state_of(asked);
  }
  future<prepare_parts::reply> handle(prepare_parts asked) override {
    return parts_.prepare(std::move(asked));
  }
  future<void> handle(finish_part asked) override { return parts_.finish_here(std::move(asked)); }
  future<void> handle(resolve_transactions /*asked*/) override { return recovery_.resolve_now(); }

 private:
  class counted {
   public:
    explicit counted(transaction_actor& owner) : owner_(owner) { ++owner_.begun_; }
    ~counted() { ++owner_.ended_; }

    counted(const counted&) = delete;
    counted& operator=(const counted&) = delete;

   private:
    transaction_actor& owner_;
  };

  task<etag> run_in_turn(const divert_write& asked, const transaction_limits& limits) {
    co_await asked.turn->granted().expiring_at(limits.due).cancelled_by(stopping());
    transaction_plan plan(asked.shard, std::move(asked.job->work()));
    const std::vector<etag> results = co_await run(plan, limits);
    co_return results.at(0);
  }

  /// Makes attempts until one commits or is refused. It fails with `errc::moved` only if the first
  /// partition is to be found elsewhere, so that the router sends the call there.
  task<std::vector<etag>> run(transaction_plan& plan, const transaction_limits& limits) {
    pool_ptr home;
    for (retry_pace pace(/*awaits_supervisor=*/false);;) {
      home = home_of(plan, home);
      result<void> tried;
      if (plan.has_claims()) {
        plan.forget_dropped_indexes(
            [&](table_id id) { return context_.map.find_table(id) != nullptr; });
        tried = co_await rivals_.check(plan, limits.due).outcome();
      }
      if (tried) {
        attempt next(services_, plan, home, limits);
        const result<bool> has_committed = co_await next.run().outcome();
        if (has_committed && *has_committed) co_return plan.results_of(next.outcomes());
        // A write that has given up its turn could now land behind later ones.
        if (limits.on_queued && next.was_queued()) has_committed.value();
        tried = has_committed;
        // A pool that has failed may yet turn out to hold an earlier try.
        if (tried && plan.receipt_part()) tried = co_await home->apply().outcome();
        if (auto earlier = tried ? plan.revise_after_refusal(next.outcomes()) : std::nullopt)
          co_return *earlier;
      }

      const bool has_lost_index = tried.error() == errc::table_not_found && has_dropped_index(plan);
      if (!tried && tried.error() != errc::timed_out && !has_lost_index)
        co_await context_.nodes.pause_before_retry(&pace, tried.error());
      // While it waited for one entity it held the others, so those get a rest.
      if (tried.error() == errc::timed_out)
        co_await pause_for(std::min<time_point::duration>(500ms, limits.due - steady_now()),
                           stopping());
      if (stopping().stop_requested()) throw exception(closed_error());
      if (steady_now() >= limits.due) {
        throw exception(errc::timed_out, "the deadline passed before the transaction could commit" +
                                             (tried ? "" : ": " + tried.error().message()));
      }
      result<void>(limits.refusal_to_retry()).value();
    }
  }

  bool has_dropped_index(const transaction_plan& plan) const {
    for (std::size_t i = 0; i < plan.parts().size(); ++i) {
      if (!context_.map.find_table(plan.parts()[i].partition.shard.table))
        return !plan.has_entities(i);
    }
    return false;
  }

  // A router may have sent the call again to wherever the partition has been meanwhile. That try
  // may have told the caller of a refusal, so this one must not go on.
  pool_ptr home_of(const transaction_plan& plan, const pool_ptr& earlier) const {
    const transaction_part& first = plan.parts()[0];
    pool_ptr home =
        context_.map.range_at(first.partition.shard, first.partition.partition_key)->home;
    const std::optional<write_id>& id = std::get<write_request>(first.request).id;
    const bool is_routed = context_.nodes.is_in_cluster() && plan.receipt_part();
    if ((id && id->pool != home->id()) || (is_routed && earlier && earlier != home))
      throw exception(errc::moved, "the range is in another pool");
    return home;
  }

  /// A write that is still in a partition's mailbox may yet be diverted.
  future<void> drain() {
    std::uint64_t seen = ended_;
    for (time_point give_up = steady_now() + 3s;
         (begun_ > ended_ || writes_.has_accepted_writes()) && steady_now() < give_up;) {
      co_await pause_for(1ms, stopping());
      if (std::exchange(seen, ended_) != ended_) give_up = steady_now() + 3s;
    }
    actor::on_stop();
  }

  const node_context context_;
  write_path& writes_;
  participant parts_;
  resolver recovery_;
  rival_search rivals_;
  const transaction_services services_{context_, writes_, parts_, recovery_, stopping()};
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
};

}  // namespace

std::shared_ptr<mailbox> spawn_transaction_actor(const node_context& context, write_path& writes,
                                                 data_source& source, pool_context& pools) {
  auto state = std::make_unique<transaction_actor>(context, writes, source, pools);
  transaction_actor& spawned = *state;
  std::shared_ptr<mailbox> box = context.actors.spawn(std::move(state));
  context.nodes.attach<transaction_messages>({box, spawned});
  box->post([&spawned] { spawned.start(); });
  return box;
}

}  // namespace tablecast
