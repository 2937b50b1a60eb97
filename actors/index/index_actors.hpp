#pragma once

#include "index/live_index.hpp"

#include <map>
#include <memory>
#include <mutex>

namespace tablecast {

struct node;

/// One actor for each index and view, which its table's change log wakes. In a cluster it is a
/// thread that polls the log instead, since an actor must not wait for other nodes. Thread-safe.
class index_actors {
 public:
  explicit index_actors(node& store);
  ~index_actors();

  /// Call once every write that predates the index has ended. Does nothing if it has started.
  void start(const std::shared_ptr<live_index>& index);

  /// Has the actor try again after a failure.
  void wake(table_id index);

  /// Each waits until the batch under way has ended.
  void stop(table_id index);
  void stop_all();

 private:
  class handle;
  class actor_handle;
  class thread_handle;

  node& store_;
  std::mutex mutex_;
  std::map<table_id, std::unique_ptr<handle>> handles_;
};

}  // namespace tablecast
