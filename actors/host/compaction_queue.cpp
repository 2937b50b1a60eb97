#include "host/compaction_queue.hpp"

#include <chrono>
#include <cstdint>
#include <utility>

namespace tablecast {

future<void> compaction_queue::erase(pool_ptr home, region erased, effects erasure) {
  // Compaction flushes the write buffer, which is not worth doing for a little.
  constexpr std::uint64_t worthwhile_bytes = 4 << 20;
  const bool is_worthwhile =
      home->data().stored_bytes(column::rows, erased.keys()) >= worthwhile_bytes;
  co_await home->apply_eventually(std::move(erasure));
  if (!is_worthwhile) co_return;
  log_.watch("compact erased rows",
             queue_.run([this, home, erased] { home->reclaim(erased, is_cancelled_); }));
}

future<void> compaction_queue::compact_where_needed(std::vector<pool_ptr> pools) {
  constexpr int rest_per_work = 4;
  const time_point began = steady_now();
  if (began < resting_until_) co_return;
  resting_until_ = time_point::max();
  const result<void> compacted = co_await compact_nearly_full(pools).outcome();
  resting_until_ = steady_now() + (rest_per_work * (steady_now() - began));
  compacted.value();
}

future<void> compaction_queue::finish(std::vector<pool_ptr> pools) {
  const future<void> last = compact_nearly_full(pools);
  co_await last.ready_by(steady_now() + std::chrono::seconds(10));
  is_cancelled_ = true;
  co_await last;
}

future<void> compaction_queue::compact_nearly_full(const std::vector<pool_ptr>& pools) {
  return queue_.run([this, pools] {
    for (const pool_ptr& each : pools) {
      if (!is_cancelled_ && each->data().is_nearly_full()) each->reclaim_all(is_cancelled_);
    }
  });
}

}  // namespace tablecast
