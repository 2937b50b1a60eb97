#pragma once

#include "executor.hpp"
#include "logger.hpp"
#include "pool/pool.hpp"

#include <atomic>
#include <vector>

namespace tablecast {

/// Compacts pools, one at a time, so that the space of erased rows returns to the disk sooner than
/// RocksDB would give it. For the host.
class compaction_queue {
 public:
  compaction_queue(executor& workers, logger& log) : queue_(workers, 1), log_(log) {}

  /// Applies the erasure of a region's rows, as `pool::apply_eventually` does, and then compacts
  /// them.
  future<void> erase(pool_ptr home, region erased, effects erasure);

  /// For all that has been erased in those of the pools whose disks are nearly full. Call it often:
  /// it does nothing while it is at work, or resting.
  future<void> compact_where_needed(std::vector<pool_ptr> pools);

  /// Does that once more, and gives all its work ten seconds to end. A program that only deletes
  /// and exits would otherwise free nothing.
  future<void> finish(std::vector<pool_ptr> pools);

 private:
  future<void> compact_nearly_full(const std::vector<pool_ptr>& pools);

  job_queue queue_;
  logger& log_;
  std::atomic<bool> is_cancelled_ = false;
  time_point resting_until_{};
};

}  // namespace tablecast
