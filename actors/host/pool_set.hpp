#pragma once

#include "host/host_files.hpp"
#include "system/range_locks.hpp"

#include <filesystem>
#include <map>
#include <memory>

namespace tablecast {

/// Opens and closes this node's pools, and publishes those that the catalog has as ready.
class pool_set final : public pool_messages {
 public:
  pool_set(const node_context& context, range_map& routes, const host_files& files)
      : context_(context), routes_(routes), files_(files) {}

  future<void> handle(prepare_pool asked) override;
  future<void> handle(create_pool asked) override;
  future<void> handle(destroy_pool asked) override;

  /// Makes the published pools those of the latest catalog.
  future<void> reconcile();

  /// Each waits until nothing else refers to the pool.
  future<void> close_all();

 private:
  struct open_pool {
    std::unique_ptr<pool> owned;
    // Users share this one, so that none of them is left to close the pool on the wrong thread.
    pool_ptr shared;
    future<void> released;
  };

  // These block.
  std::unique_ptr<pool> open(pool_record record, open_mode mode) const;
  void prepare_directory(const pool_options& settings) const;
  void delete_files(const pool_record& record) const;

  /// Of a pool of this node that is being added or removed.
  pool_record stored_record(pool_id id) const;

  void keep(std::unique_ptr<pool> opened);
  future<void> close(pool_id id);
  future<void> share_budgets();
  bool is_own(const pool_record& record) const {
    return record.settings.node == context_.nodes.name();
  }

  const node_context context_;
  range_map& routes_;
  const host_files& files_;
  range_locks turns_;
  std::map<pool_id, open_pool> open_;
};

}  // namespace tablecast
