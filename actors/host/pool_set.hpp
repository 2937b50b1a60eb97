#pragma once

#include "host/host_files.hpp"
#include "protocol/node_context.hpp"
#include "system/range_locks.hpp"

#include <map>
#include <memory>

namespace tablecast {

/// Closing blocks, and so must not be left to whichever thread lets go last.
template <class T>
std::shared_ptr<T> closed_on_worker(std::unique_ptr<T> opened, executor& workers,
                                    promise<void> closed = {}) {
  return {opened.release(), [&workers, closed](T* unused) {
            workers.post([unused, closed] {
              std::default_delete<T>()(unused);
              closed.set({});
            });
          }};
}

/// Opens, closes and deletes this node's replicas.
class pool_set final : public pool_messages, public replica_file_messages {
 public:
  pool_set(const node_context& context, range_map& routes, const host_files& files)
      : context_(context), routes_(routes), files_(files) {}

  future<void> handle(prepare_pool asked) override;
  future<void> handle(create_pool asked) override;
  future<void> handle(destroy_pool asked) override;
  future<replica_ptr> handle(open_replica asked) override;

  /// Publishes each new pool that has its only replica here. A replica actor sees to the others.
  future<void> reconcile();

  /// Deletes a replica that has gone to another node.
  future<void> discard(pool_record record);

  /// The same for those that went while this node was down.
  future<void> discard_leftovers();

  /// Each waits until nothing else refers to the replica.
  future<void> close_all();

 private:
  struct open_replica_files {
    replica_ptr shared;
    future<void> closed;
  };

  // These block.
  std::unique_ptr<replica> open(pool_record record, open_mode mode,
                                const std::optional<replica_state>& first) const;
  void prepare_directory(const pool_options& settings) const;
  result<std::optional<std::string>> stored_identity(const pool_record& record) const;
  bool has_files() const { return !files_.resources.resources.is_in_memory(); }
  void delete_files(const pool_record& record) const;

  /// Of a pool of this node that is being added or removed.
  pool_record stored_record(pool_id id) const;

  /// As the record is for this node's replica, which has a directory of its own.
  pool_record localized(pool_record record) const;

  future<range_locks::handle> take_turn(pool_id id) { return turns_.acquire(region::of_table(id)); }

  // These need the pool's turn.
  future<replica_ptr> keep_open(pool_record record, open_mode mode,
                                std::optional<replica_state> first = std::nullopt);
  future<void> close(pool_id id);

  future<void> publish_unreplicated(pool_record record);
  future<void> share_budgets();

  const node_context context_;
  range_map& routes_;
  const host_files& files_;
  range_locks turns_;
  std::map<pool_id, open_replica_files> open_;
};

}  // namespace tablecast
