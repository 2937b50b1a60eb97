#pragma once

#include "protocol/node_context.hpp"

#include <deque>

namespace tablecast {

/// The first record that a shared log must keep: the earliest that some replica may need after a
/// power cut. A standby that is more than `lag_max` bytes behind the leader keeps only what is
/// after `recent`, which is where the leader was a few seconds ago.
log_offset first_needed(const log_offset& leader, const log_offset& recent,
                        const std::vector<log_offset>& standbys, std::uint64_t lag_max);

/// Keeps the shared log of a pool that this node leads short. For the replica's actor.
class log_trimmer {
 public:
  log_trimmer(const node_context& context, replica_ptr stored, std::shared_ptr<shared_log> log,
              const log_offset& begin)
      : context_(context), stored_(std::move(stored)), log_(std::move(log)), begin_(begin) {}

  future<void> trim(replica_set set);

 private:
  const node_context context_;
  const replica_ptr stored_;
  const std::shared_ptr<shared_log> log_;
  log_offset begin_;
  std::deque<std::pair<time_point, log_offset>> history_{{steady_now(), begin_}};
};

}  // namespace tablecast
