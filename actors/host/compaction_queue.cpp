#include "host/compaction_queue.hpp"

#include <algorithm>
#include <chrono>

namespace tablecast {

future<void> compaction_queue::compact_where_needed(std::vector<pool_ptr> pools) {
  constexpr int rest_per_work = 4;
  const time_point began = steady_now();
  if (began < resting_until_) co_return;
  resting_until_ = time_point::max();
  const result<void> compacted = co_await reclaim(pools, /*is_urgent=*/false).outcome();
  resting_until_ =
      steady_now() + std::min<time_point::duration>(rest_per_work * (steady_now() - began),
                                                    std::chrono::seconds(20));
  compacted.value();
}

future<void> compaction_queue::finish(std::vector<pool_ptr> pools) {
  const future<void> last = reclaim(pools, /*is_urgent=*/true);
  co_await last.ready_by(steady_now() + std::chrono::seconds(10));
  is_cancelled_ = true;
  co_await last;
}

future<void> compaction_queue::reclaim(const std::vector<pool_ptr>& pools, bool is_urgent) {
  return queue_.run([this, pools, is_urgent] {
    error first_failure;
    for (const pool_ptr& each : pools) {
      const error failure =
          detail::capture<void>([&] { each->reclaim_space(is_urgent, is_cancelled_); }).error();
      if (!first_failure) first_failure = failure;
    }
    result<void>(first_failure).value();
  });
}

}  // namespace tablecast
