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
          co_await writes_.place(each.table, &each.writes, asked.due, stopping()).outcome();
      if (!shard) throw exception(each.blame(shard.error()));
      shards.push_back(*shard);
    }
    transaction_plan plan(std::move(asked.request), shards);
    const transaction_limits limits{asked.due, asked.refusal_to_commit, asked.refusal_to_commit};
    co_return co_await run(&plan, &limits);
  }

  future<void> handle(divert_write asked) override {
    const counted running(*this);
    write_job& job = *asked.job;
    const transaction_limits limits{
        job.due(), [&] { return refusal_to_retry(asked); },
        [&] { return job.begin() ? error() : detail::cancelled_error(); },
        [&] { asked.turn.reset(); }};
    result<etag> outcome = co_await run_in_turn(&asked, &limits).outcome();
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
  using optional_results = std::optional<std::vector<etag>>;

  class counted {
   public:
    explicit counted(transaction_actor& owner) : owner_(owner) { ++owner_.begun_; }
    ~counted() { ++owner_.ended_; }

    counted(const counted&) = delete;
    counted& operator=(const counted&) = delete;

   private:
    transaction_actor& owner_;
  };

  static error refusal_to_retry(const divert_write& asked) {
    if (asked.job->has_ended()) return detail::cancelled_error();
    // It could now land behind later writes, so its router must send them all again in order.
    return asked.turn ? error() : error(errc::moved, "the pool has failed or left this node");
  }

  task<etag> run_in_turn(const divert_write* asked, const transaction_limits* limits) {
    co_await asked->turn->granted().expiring_at(limits->due).cancelled_by(stopping());
    transaction_plan plan(asked->shard, std::move(asked->job->work()));
    const std::vector<etag> results = co_await run(&plan, limits);
    co_return results.at(0);
  }

  /// Makes attempts until one commits or is refused. It fails with `errc::moved` only if the first
  /// partition is to be found elsewhere, so that the router sends the call there.
  task<std::vector<etag>> run(transaction_plan* plan, const transaction_limits* limits) {
    pool_ptr home;
    for (retry_pace pace(/*awaits_supervisor=*/false);;) {
      home = home_of(*plan, home);
      result<optional_results> tried = co_await try_once(plan, home, limits).outcome();
      if (tried && *tried) co_return std::move(*tried).value();

      const error& failure = tried.error();
      if (failure == errc::timed_out) {
        // While it waited for one entity it held the others, so those get a rest.
        const auto rest = std::min<time_point::duration>(500ms, limits->due - steady_now());
        co_await pause_for(rest, stopping());
      } else if (failure && (failure != errc::table_not_found || !has_dropped_index(*plan))) {
        co_await context_.nodes.pause_before_retry(&pace, failure);
      }
      check_may_retry(*limits, failure);
    }
  }

  /// Empty if it has only corrected the plan.
  task<optional_results> try_once(transaction_plan* plan, pool_ptr home,
                                  const transaction_limits* limits) {
    if (plan->has_claims()) {
      plan->forget_dropped_indexes(
          [&](table_id id) { return context_.map.find_table(id) != nullptr; });
      co_await rivals_.check(plan, limits->due);
    }
    attempt next(services_, *plan, home, *limits);
    const bool has_committed = co_await next.run();
    if (has_committed) co_return optional_results(plan->results_of(next.outcomes()));
    // A pool that has failed may yet turn out to hold an earlier try.
    if (plan->receipt_part()) co_await home->apply();
    co_return plan->revise_after_refusal(next.outcomes());
  }

  void check_may_retry(const transaction_limits& limits, const error& last_failure) const {
    if (stopping().stop_requested()) throw exception(closed_error());
    if (steady_now() >= limits.due) {
      throw exception(errc::timed_out, "the deadline passed before the transaction could commit" +
                                           (last_failure ? ": " + last_failure.message() : ""));
    }
    result<void>(limits.refusal_to_retry()).value();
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
