#include "index/index_actor.hpp"

#include "system/range_locks.hpp"

#include <chrono>
#include <optional>
#include <utility>

namespace tablecast {
namespace {

using namespace std::chrono_literals;

class index_actor final : public actor, public index_actor_messages {
 public:
  index_actor(const node_context& context, data_source& source, table_id table,
              std::unique_ptr<follower> work)
      : context_(context), source_(source), table_(table), work_(std::move(work)) {}

  future<void> handle(follow_log /*asked*/) override {
    if (!context_.settings.read_only) context_.log.watch("keep checkpoints", keep_checkpoints());
    for (retry_pace pace(/*awaits_supervisor=*/false);;) {
      const result<void> advanced = co_await advance().outcome();
      if (stopping().stop_requested()) co_return;
      if (advanced) {
        pace.reset();
        continue;
      }
      // A range that has just moved is no problem, unless it cannot be found.
      const result<void> paused =
          co_await context_.nodes.pause_before_retry(&pace, advanced.error()).outcome();
      if (paused) continue;
      work_->note_outcome(paused.error());
      pace.reset();
      co_await pause_for(50ms, stopping());
    }
  }

  future<void> handle(store_checkpoint /*asked*/) override {
    const range_locks::handle turn = co_await checkpoints_.acquire();
    co_await work_->checkpoint();
  }

  future<void> handle(finish_batch /*asked*/) override {
    return batches_.wait_for_earlier(region::everything());
  }

 private:
  future<void> advance() {
    range_locks::handle turn = batches_.try_acquire(region::everything());
    const bool has_worked = co_await work_->step(stopping());
    turn.reset();
    work_->note_outcome({});
    if (has_worked) co_return;
    if (const std::optional<datetime> position = work_->position()) {
      co_await source_.watch_log(table_, *position, time_point::max(), stopping());
    } else {
      co_await pause_for(no_timeout, stopping());
    }
  }

  future<void> keep_checkpoints() {
    while (true) {
      co_await pause_until_tick(context_.settings.upkeep.interval, stopping());
      const result<void> stored = co_await handle(store_checkpoint()).outcome();
      context_.log.note_outcome("store the progress of an index", stored);
    }
  }

  const node_context context_;
  data_source& source_;
  const table_id table_;
  const std::unique_ptr<follower> work_;
  range_locks batches_;
  range_locks checkpoints_;
};

}  // namespace

address<index_actor_messages> spawn_index_actor(const node_context& context, data_source& source,
                                                table_id table, std::unique_ptr<follower> work) {
  const auto spawned = context.actors.spawn<index_actor, index_actor_messages>(
      context, source, table, std::move(work));
  context.log.watch("follow a change log", spawned.ask(follow_log()));
  return spawned;
}

}  // namespace tablecast
