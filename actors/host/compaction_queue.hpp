#pragma once

#include "executor.hpp"
#include "pool/replica.hpp"

#include <atomic>
#include <map>
#include <vector>

namespace tablecast {

/// Has the pools give their unused space back to the disk. Each takes its turns by itself, so that
/// one whose disk is full or hung holds up no other. For the host.
class compaction_queue {
 public:
  explicit compaction_queue(executor& workers) : workers_(workers) {}

  /// Call it often: it passes over the pools that are at work, or resting.
  future<void> compact_where_needed(const std::vector<replica_ptr>& pools);

  /// Does that once more, and gives all its work ten seconds to end. A program that only deletes
  /// and exits would otherwise free nothing.
  future<void> finish(std::vector<replica_ptr> pools);

 private:
  struct turns {
    explicit turns(executor& workers) : queue(workers, 1) {}

    job_queue queue;
    time_point resting_until{};  ///< The end of time while it is at work.
  };

  turns& turns_of(const replica& owner);
  future<void> compact_then_rest(replica_ptr compacted);
  future<void> reclaim(const replica_ptr& compacted, bool is_urgent);

  executor& workers_;
  std::map<pool_id, turns> turns_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace tablecast
