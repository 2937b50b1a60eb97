#include "host/compaction_queue.hpp"

#include <algorithm>
#include <chrono>

namespace tablecast {

compaction_queue::turns& compaction_queue::turns_of(const replica& owner) {
  return turns_.try_emplace(owner.id(), workers_).first->second;
}

future<void> compaction_queue::compact_where_needed(const std::vector<replica_ptr>& pools) {
  std::erase_if(turns_, [&](const auto& entry) {
    const bool is_removed = std::ranges::count(pools, entry.first, &replica::id) == 0;
    return is_removed && steady_now() >= entry.second.resting_until;
  });
  std::vector<future<void>> started;
  for (const replica_ptr& each : pools) {
    if (steady_now() >= turns_of(*each).resting_until) started.push_back(compact_then_rest(each));
  }
  return when_all(started);
}

future<void> compaction_queue::compact_then_rest(replica_ptr compacted) {
  constexpr int rest_per_work = 4;
  const time_point began = steady_now();
  turns& own = turns_of(*compacted);
  own.resting_until = time_point::max();
  const result<void> outcome = co_await reclaim(compacted, /*is_urgent=*/false).outcome();
  own.resting_until =
      steady_now() + std::min<time_point::duration>(rest_per_work * (steady_now() - began),
                                                    std::chrono::seconds(20));
  outcome.value();
}

future<void> compaction_queue::finish(std::vector<replica_ptr> pools) {
  std::vector<future<void>> last;
  for (const replica_ptr& each : pools) last.push_back(reclaim(each, /*is_urgent=*/true));
  const future<void> all = when_all(last);
  co_await all.ready_by(steady_now() + std::chrono::seconds(10));
  is_cancelled_ = true;
  co_await all;
}

future<void> compaction_queue::reclaim(const replica_ptr& compacted, bool is_urgent) {
  return turns_of(*compacted).queue.run([this, compacted, is_urgent] {
    compacted->reclaim_space(is_urgent, is_cancelled_);
  });
}

}  // namespace tablecast
