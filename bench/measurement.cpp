#include "measurement.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <optional>

namespace tablecast::bench {

measurement summarise(double ops_per_s, std::vector<std::chrono::nanoseconds> latencies) {
  std::ranges::sort(latencies);
  const auto percentile = [&](std::size_t percent) {
    const std::size_t rank = ((latencies.size() * percent) + 99) / 100;
    return std::chrono::duration<double, std::micro>(latencies.at(rank - 1)).count();
  };
  return {ops_per_s, percentile(50), percentile(99)};
}

measurement stopwatch::finish(std::size_t operations_per_call) {
  const std::chrono::duration<double> elapsed = clock::now() - started_;
  const auto operations = static_cast<double>(latencies_.size() * operations_per_call);
  return summarise(operations / elapsed.count(), std::move(latencies_));
}

measurement time_calls_on_threads(std::size_t calls, std::size_t threads,
                                  const std::function<void(std::size_t)>& call) {
  std::optional<stopwatch> watch;
  std::atomic<std::size_t> next = 0;
  std::latch running(static_cast<std::ptrdiff_t>(threads));
  std::vector<std::future<void>> workers;
  // Destroyed before the workers, which releases them if starting one more thread fails.
  std::promise<void> start;
  const std::shared_future<void> started = start.get_future();

  const auto work = [&, started] {
    running.count_down();
    started.get();
    for (std::size_t i = next++; i < calls; i = next++) {
      const auto began = stopwatch::clock::now();
      call(i);
      watch->record(i, began);
    }
  };
  while (workers.size() < threads) workers.push_back(std::async(std::launch::async, work));
  running.wait();
  watch.emplace(calls);
  start.set_value();
  for (auto& worker : workers) worker.get();
  return watch->finish();
}

}  // namespace tablecast::bench
