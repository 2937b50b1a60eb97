#pragma once

#include "executor.hpp"
#include "pool/pool.hpp"

#include <atomic>
#include <vector>

namespace tablecast {

/// Has the pools give their unused space back to the disk, one pool at a time. For the host.
class compaction_queue {
 public:
  explicit compaction_queue(executor& workers) : queue_(workers, 1) {}

  /// Call it often: it does nothing while it is at work, or resting.
  future<void> compact_where_needed(std::vector<pool_ptr> pools);

  /// Does that once more, and gives all its work ten seconds to end. A program that only deletes
  /// and exits would otherwise free nothing.
  future<void> finish(std::vector<pool_ptr> pools);

 private:
  future<void> reclaim(const std::vector<pool_ptr>& pools, bool is_urgent);

  job_queue queue_;
  std::atomic<bool> is_cancelled_ = false;
  time_point resting_until_{};
};

}  // namespace tablecast
