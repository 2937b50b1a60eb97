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

measurement stopwatch::finish(std::size_t operations_per_call, std::size_t made) {
  const std::chrono::duration<double> elapsed = clock::now() - started_;
  latencies_.resize(std::min(made, latencies_.size()));
  const auto operations = static_cast<double>(latencies_.size() * operations_per_call);
  return summarise(operations / elapsed.count(), std::move(latencies_));
}

std::pair<measurement, std::size_t> time_calls_on_threads(
    std::span<const std::function<void()>> calls, const pace& given) {
  std::optional<stopwatch> watch;
  std::atomic<std::size_t> next = 0;
  std::latch running(static_cast<std::ptrdiff_t>(given.threads));
  std::vector<std::future<void>> workers;
  // Destroyed before the workers, which releases them if starting one more thread fails.
  std::promise<stopwatch::clock::time_point> start;

  const auto work = [&, end = start.get_future().share()] {
    running.count_down();
    const stopwatch::clock::time_point last_start = end.get();
    for (auto began = stopwatch::clock::now(); began < last_start;) {
      const std::size_t i = next++;
      if (i >= calls.size()) return;
      calls[i]();
      began = watch->record(i, began);
    }
  };
  while (workers.size() < given.threads) workers.push_back(std::async(std::launch::async, work));
  running.wait();
  watch.emplace(calls.size());
  start.set_value(stopwatch::clock::now() + given.time_max);
  for (auto& worker : workers) worker.get();
  const std::size_t made = std::min(next.load(), calls.size());
  return {watch->finish(given.operations_per_call, made), made};
}

}  // namespace tablecast::bench
