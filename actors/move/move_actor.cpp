#include "move/move_actor.hpp"

#include "pool/range_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

/// docs/architecture.md numbers the same steps.
enum class move_step : std::uint8_t {
  begin,
  log_writes,
  copy,
  catch_up,
  hold_writes,
  hand_over,
  done
};

class move_actor final : public actor, public move_actor_messages {
 public:
  move_actor(const node_context& context, move_plan plan)
      : context_(context), plan_(std::move(plan)) {}

  future<void> handle(run_move /*asked*/) override {
    for (auto step = move_step::begin; step != move_step::done;
         step = static_cast<move_step>(static_cast<int>(step) + 1)) {
      check_wanted();
      context_.on_work(actor_kind::move);
      co_await take(step);
    }
  }

 private:
  future<void> take(move_step step) {
    switch (step) {
      case move_step::begin: return begin();
      case move_step::log_writes: return log_writes();
      case move_step::copy: return copy_stored();
      case move_step::catch_up: return catch_up();
      case move_step::hold_writes: return hold_writes();
      default: return hand_over();
    }
  }

  void check_wanted() const {
    if (plan_.cancellation.stop_requested()) throw exception(closed_error());
  }

  future<void> begin() {
    // An earlier move of these keys may still owe the source its undoing, and until then the
    // target's copy may be the one that counts.
    co_await source_.apply();
    if (nodes_.is_in_cluster())
      co_await source_.secure_clock();  // Or a later move could get an earlier epoch.
    const auto announce = [&] {
      check_wanted();
      return nodes_.ask<begin_move>(plan_.target_node, incoming_).cancelled_by(plan_.cancellation);
    };
    // The plan names the target's node, so a failover takes a new one.
    retry_pace pace(/*awaits_supervisor=*/false);
    pace.expect_no_failover();
    co_await nodes_.with_retries<void>(announce, pace);
  }

  future<void> log_writes() {
    const bool takes_log_along = nodes_.is_in_cluster() && plan_.source.rules.log;
    copy_.emplace(span_, plan_.source.home, plan_.log,
                  takes_log_along ? context_.map.pools() : std::vector<pool_ptr>());
    co_await nodes_.ask_here<log_range_writes>(span_);
    co_await source_.apply();
  }

  future<void> copy_stored() {
    while (true) {
      std::optional<effects> batch =
          co_await context_.workers.run([&] { return copy_->next_stored(); });
      if (!batch) co_return;
      co_await send(std::move(*batch), /*is_urgent=*/false);
    }
  }

  /// Replays the log until little is left, or it stops gaining on the writers.
  future<void> catch_up() {
    constexpr int futile_rounds_max = 3;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (int futile = 0; futile < futile_rounds_max && least > range_copy::batch_bytes;) {
      const std::size_t replayed = co_await replay_through(plan_.log->resolved());
      if (replayed >= least) ++futile;
      least = std::min(least, replayed);
    }
  }

  future<void> hold_writes() {
    co_await nodes_.ask_here<hold_range_writes>(span_);
    co_await source_.apply();
    co_await replay_through(context_.clock.last_position());

    const std::vector<intent> intents = co_await context_.workers.run(
        [&] { return stored_intents(source_.data(), span_.extent()); });
    effects copies;
    for (const intent& each : intents) copies.changes.push_back(each.stored_form());
    co_await send(std::move(copies), /*is_urgent=*/true);
  }

  future<void> hand_over() {
    effects handed;
    erase_descriptor(handed, plan_.handed.range);
    put_move(handed, plan_.handed);
    effects undo;
    put_descriptor(undo, plan_.handed.range);
    erase_move(undo, plan_.handed);
    return source_.apply_or_undo(std::move(handed), std::move(undo));
  }

  /// Yields the bytes that it has sent.
  future<std::size_t> replay_through(datetime through) {
    for (std::size_t bytes = 0;;) {
      std::optional<effects> batch =
          co_await context_.workers.run([&] { return copy_->next_logged(through); });
      if (!batch) co_return bytes;
      bytes += batch->bytes();
      co_await send(std::move(*batch), /*is_urgent=*/true);
    }
  }

  /// One large transaction makes a batch that no message could hold.
  future<void> send(effects batch, bool is_urgent) {
    constexpr std::size_t message_bytes = 4 << 20;
    check_wanted();
    for (auto next = batch.changes.begin(); next != batch.changes.end();) {
      effects part;
      for (std::size_t bytes = 0; next != batch.changes.end() && bytes < message_bytes; ++next) {
        bytes += next->key.size() + (next->value ? next->value->size() : 0);
        part.changes.push_back(std::move(*next));
      }
      co_await nodes_.ask<copy_rows>(plan_.target_node, incoming_, std::move(part), is_urgent)
          .cancelled_by(plan_.cancellation);
    }
  }

  const node_context context_;
  const move_plan plan_;
  messenger& nodes_ = context_.nodes;
  pool& source_ = *plan_.source.home;
  const range_span& span_ = plan_.source.span();
  const incoming_move incoming_ = move_plan::target_side_of(plan_.handed, source_.id());
  std::optional<range_copy> copy_;
};

}  // namespace

address<move_actor_messages> spawn_move_actor(const node_context& context, move_plan plan) {
  return context.actors.spawn<move_actor, move_actor_messages>(context, std::move(plan));
}

}  // namespace tablecast
