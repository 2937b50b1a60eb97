#include "supervisor/index_runner.hpp"

#include "index/index_follower.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

void index_runner::reconcile() {
  if (is_paused_) return;
  std::vector<running_index> earlier = std::exchange(running_, {});
  for (const range_map::table_ptr& table : context_.map.tables()) {
    for (const std::shared_ptr<live_index>& index : table->live_indexes) {
      if (const auto kept = std::ranges::find(earlier, index, &running_index::index);
          kept != earlier.end()) {
        running_.push_back(std::move(*kept));
        earlier.erase(kept);
        continue;
      }
      index->set_followed_here(true);
      auto work =
          std::make_unique<index_follower>(context_, source_, surveys_, term_, table->id, index);
      running_.push_back(
          {table->id, index, spawn_index_actor(context_, source_, table->id, std::move(work))});
    }
  }
  for (const running_index& each : earlier)
    context_.log.watch("stop an index actor", stop(each.actor));
}

future<void> index_runner::stop(address<index_actor_messages> actor) {
  ++stopping_;
  co_await actor.stop();
  --stopping_;
  stopped_.notify_all();
}

future<void> index_runner::pause() {
  is_paused_ = true;
  for (const running_index& each : std::exchange(running_, {}))
    context_.log.watch("stop an index actor", stop(each.actor));
  while (stopping_ > 0) co_await stopped_.next_change();
}

void index_runner::resume() {
  is_paused_ = has_resigned_;
  reconcile();
}

future<void> index_runner::resign() {
  has_resigned_ = true;
  co_await pause();
  for (const range_map::table_ptr& table : context_.map.tables()) {
    for (const std::shared_ptr<live_index>& index : table->live_indexes)
      index->set_followed_here(false);
  }
}

future<void> index_runner::await_batch(table_id index) {
  for (const running_index& each : running_) {
    if (each.index->record().id == index) return each.actor.ask(finish_batch());
  }
  return ready_future();
}

future<void> index_runner::store_checkpoints(table_id table) {
  std::vector<future<void>> checkpoints;
  for (const running_index& each : running_) {
    if (table == every_table || each.table == table)
      checkpoints.push_back(each.actor.ask(store_checkpoint()));
  }
  return when_all(checkpoints);
}

}  // namespace tablecast
