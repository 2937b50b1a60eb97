#include "replica/replica_actor.hpp"

#include "replica/log_follower.hpp"
#include "replica/log_trimmer.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

class replica_actor final : public actor, public replica_actor_messages {
 public:
  replica_actor(const node_context& context, log_store& logs, pool_record pool)
      : context_(context), logs_(logs), pool_(std::move(pool)) {}

  future<void> handle(review_role /*asked*/) override {
    has_news_ = true;
    news_.set({});
    if (!std::exchange(is_running_, true)) context_.log.watch("keep a replica", run());
    return ready_future();
  }

  future<replica_report> handle(describe_replica /*asked*/) override {
    const error unfitness = why_unfit();
    replica_report report{.problem = (unfitness ? unfitness : problem_).message()};
    if (!stored_) return future<replica_report>(std::move(report));

    const replica_state state = stored_->state();
    const auto set = own_set();
    report.log = state.log.id;
    report.applied = state.applied;
    report.durable = stored_->durable();
    report.is_complete = state.is_complete() && !follower_->is_cut_off();
    report.is_leading = set && is_leading(*set) && !unfitness && !nodes_.refusal_to_serve();
    report.is_log_lost = follower_->is_log_lost();
    return future<replica_report>(std::move(report));
  }

 private:
  using duration = std::chrono::milliseconds;

  std::optional<replica_set> own_set() const {
    return context_.map.catalog()->replicas_on(nodes_.name(), pool_.id);
  }

  /// Why another replica should lead, although no step has failed.
  error why_unfit() const {
    if (step_began_ && steady_now() > *step_began_ + 5s)
      return {errc::timed_out, "its disk is slow, or it is far behind"};
    return context_.clock.fence();
  }

  bool is_leading(const replica_set& set) const {
    const pool_ptr led = context_.map.find_pool(pool_.id);
    return led && led->epoch() == set.epoch && !led->commits().closure() &&
           stored_->state().log == set.log;
  }

  future<void> run() {
    while (!stopping().stop_requested()) {
      has_news_ = false;
      news_ = {};
      step_began_ = steady_now();
      const result<duration> stepped = co_await step().outcome();
      step_began_.reset();
      problem_ = stepped.error();
      context_.log.note_outcome("keep a copy of pool " + pool_.settings.name, stepped);
      const duration pause = stepped ? *stepped : 200ms;
      if (has_news_ || pause == 0ms) continue;
      co_await news_.get_future().ready_by(steady_now() + pause, stopping());
    }
  }

  /// Yields the pause before the next.
  future<duration> step() {
    const std::optional<replica_set> set = own_set();
    if (!set) co_return duration(1min);
    if (!stored_) {
      stored_ = co_await nodes_.ask_here<open_replica>(pool_);
      follower_.emplace(context_, logs_, stored_);
    }

    if (!set->is_led_by(nodes_.name())) {
      co_await resign();
      co_return co_await follower_->follow(*set, stopping());
    }
    // It may go on serving from its old log for as long as a new one is out of reach.
    if (trimmer_ && !context_.map.find_pool(pool_.id)) trimmer_.reset();
    if (trimmer_ && (is_leading(*set) || stored_->state().log != set->log)) {
      const result<void> trimmed = co_await trimmer_->trim(*set).outcome();
      context_.log.note_outcome("trim a pool's log", trimmed);
    }
    if (!is_leading(*set)) co_await take_over(*set);
    co_return set->log ? 500ms : duration(1min);
  }

  future<void> resign() {
    trimmer_.reset();
    return nodes_.ask_here<resign_pool>(pool_.id);
  }

  // A pool that is still served goes on with its reads until the log is known to answer.
  future<void> take_over(replica_set set) {
    // A copy of this node's directory, or a node that has been away, must not fence the leader.
    result<void>(nodes_.refusal_to_serve()).value();
    if (!stored_->state().is_complete()) throw exception(cannot_lead());
    if (stored_->state().log != set.log) co_await change_log_to(set);

    std::shared_ptr<shared_log> log;
    shared_log::extent kept;
    if (set.log) {
      log = follower_->open_log();
      co_await context_.workers.run([&] {
        stored_->sync();  // If the log is lost, the replica alone has its last records.
        follower_->check_log(*log);
      });
      co_await resign();
      kept = co_await fence_and_catch_up(log, set.epoch);
    }
    co_await nodes_.ask_here<lead_pool>(stored_, set.epoch, log).cancelled_by(stopping());
    if (log) trimmer_.emplace(context_, stored_, log, kept.begin);
  }

  // Catching up comes first too, so that a replica which cannot do that fences nobody.
  future<shared_log::extent> fence_and_catch_up(std::shared_ptr<shared_log> log,
                                                std::uint64_t epoch) {
    co_await follower_->catch_up(stopping());
    const shared_log::extent kept =
        co_await context_.workers.run([&] { return log->fence(epoch, /*may_create=*/false); });
    co_await follower_->catch_up(stopping());
    if (stored_->state().applied == kept.end) co_return kept;
    throw exception(errc::moved, "another node has written to the pool's log");
  }

  /// For the first log, a new one, or none. Whatever the old one still has is applied first.
  future<void> change_log_to(replica_set set) {
    if (set.epoch != set.log_epoch) throw exception(cannot_lead());
    if (set.log) {
      const shared_log::extent found = co_await context_.workers.run(
          [&] { return logs_.open(set.log, {})->fence(set.epoch, /*may_create=*/true); });
      if (found.end != log_offset()) throw exception(cannot_lead());
    }

    co_await resign();
    const std::shared_ptr<shared_log> old = stored_->state().log ? follower_->open_log() : nullptr;
    if (old) {
      const result<void> caught_up = co_await fence_and_catch_up(old, set.epoch).outcome();
      if (!follower_->is_log_lost()) caught_up.value();
    }
    co_await context_.workers.run([&] {
      stored_->sync();
      if (old) old->erase();
      replica_state fresh{set.log};
      if (set.log) std::ranges::generate(fresh.secret, random_number);
      stored_->change_state(fresh, {}, /*sync=*/true);
    });
    follower_.emplace(context_, logs_, stored_);
  }

  error cannot_lead() const {
    return {errc::unavailable,
            fmt::format("the copy on node {} is not whole, and so cannot lead", nodes_.name())};
  }

  const node_context context_;
  messenger& nodes_ = context_.nodes;
  log_store& logs_;
  const pool_record pool_;

  replica_ptr stored_;
  std::optional<log_follower> follower_;
  std::optional<log_trimmer> trimmer_;
  error problem_;
  std::optional<time_point> step_began_;
  bool is_running_ = false;
  bool has_news_ = false;
  promise<void> news_;
};

}  // namespace

address<replica_actor_messages> spawn_replica_actor(const node_context& context, log_store& logs,
                                                    pool_record pool) {
  return context.actors.spawn<replica_actor, replica_actor_messages>(context, logs,
                                                                     std::move(pool));
}

}  // namespace tablecast
