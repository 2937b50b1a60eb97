#pragma once

#include "index/index_actor.hpp"
#include "reads/surveys.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace tablecast {

/// Keeps an index actor for each index and view that this node serves.
class index_runner {
 public:
  index_runner(const node_context& context, data_source& source, cluster_surveys& surveys,
               std::uint64_t term)
      : context_(context), source_(source), surveys_(surveys), term_(term) {}

  /// Starts the actors that are missing, and stops those of indexes that have gone, without waiting
  /// for them. It does nothing before `resume`.
  void reconcile();

  /// Ends once no actor is left. Their checkpoints need the catalog, so do not hold that meanwhile.
  future<void> pause();
  void resume();

  /// Pauses for good, and takes each index back to its stored progress.
  future<void> resign();

  /// Of the table's indexes, or of `every_table`'s.
  future<void> store_checkpoints(table_id table);

  /// Ends once the index has no batch under way.
  future<void> await_batch(table_id index);

 private:
  struct running_index {
    table_id table = 0;
    std::shared_ptr<live_index> index;
    address<index_actor_messages> actor;
  };

  future<void> stop(address<index_actor_messages> actor);

  const node_context context_;
  data_source& source_;
  cluster_surveys& surveys_;
  const std::uint64_t term_;
  std::vector<running_index> running_;
  std::size_t stopping_ = 0;
  notifier stopped_;
  bool is_paused_ = true;
  bool has_resigned_ = false;
};

}  // namespace tablecast
