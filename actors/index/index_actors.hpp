#pragma once

#include "index/live_index.hpp"
#include "supervisor/pool_set.hpp"
#include "supervisor/supervisor.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace tablecast {

/// One actor for each index and view, which its table's change log wakes. Thread-safe.
class index_actors {
 public:
  index_actors(supervisor& host, const range_map& map, const pool_set& pools,
               durability writes_are);
  ~index_actors();

  /// Call once every write that predates the index has ended.
  void start(const std::shared_ptr<live_index>& index);

  /// Has the actor try again after a failure.
  void wake(table_id index);

  /// Each waits until the batch under way has ended.
  void stop(table_id index);
  void stop_all();

 private:
  class handle;

  supervisor& host_;
  const range_map& map_;
  const pool_set& pools_;
  const durability durability_;

  std::mutex mutex_;
  std::map<table_id, std::unique_ptr<handle>> handles_;
};

}  // namespace tablecast
