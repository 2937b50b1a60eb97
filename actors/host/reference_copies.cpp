#include "host/reference_copies.hpp"

#include "index/reference_follower.hpp"

#include <filesystem>
#include <memory>
#include <set>
#include <utility>
#include <vector>

namespace tablecast {

future<void> reference_copies::reconcile() {
  std::set<table_id> wanted;
  const std::uint64_t definitions = context_.map.catalog()->version().definitions;
  if (reconciled_ == definitions || !context_.map.current()->is_reconciled) co_return;
  for (const range_map::table_ptr& each : context_.map.tables()) {
    if (each->is_reference) wanted.insert(each->id);
  }

  const std::filesystem::path directory = files_.directory.path() / "reference";
  std::vector<table_id> stored;
  co_await context_.workers.run([&] {
    if (!copies_ && (!wanted.empty() || exists(directory))) {
      copies_ = std::make_shared<pool>(pool_label{0, "reference", cluster_}, directory,
                                       files_.resources, open_mode::create_if_missing);
    }
    if (copies_) stored = reference_follower::tables_in(*copies_);
  });

  for (const auto& [id, actor] : std::map(actors_)) {
    if (wanted.contains(id)) continue;
    co_await actor.stop();
    actors_.erase(id);
    stored.push_back(id);
  }
  for (const table_id id : stored) {
    if (!wanted.contains(id)) co_await copies_->apply(reference_follower::erasure_of_copy(id));
  }
  for (const table_id id : wanted) {
    if (actors_.contains(id)) continue;
    actors_[id] =
        spawn_index_actor(context_, source_, id,
                          std::make_unique<reference_follower>(context_, source_, id, copies_));
  }
  reconciled_ = definitions;
}

future<void> reference_copies::close() {
  for (const auto& [id, actor] : std::exchange(actors_, {})) co_await actor.stop();
  co_await context_.workers.run([&] { copies_.reset(); });
}

}  // namespace tablecast
