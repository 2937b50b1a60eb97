#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::bench {

struct measurement {
  double ops_per_s = 0;

  /// The latencies of whole calls, however many operations each holds.
  double p50_us = 0;
  double p99_us = 0;

  /// The whole process's, in the workloads that measure it.
  std::optional<double> peak_memory_mib{};
};

struct system_result {
  std::string system;
  measurement measured;
};

/// There must be at least one latency.
measurement summarise(double ops_per_s, std::vector<std::chrono::nanoseconds> latencies);

/// Times a known number of calls, from its construction to `finish`.
class stopwatch {
 public:
  using clock = std::chrono::steady_clock;

  explicit stopwatch(std::size_t calls) : latencies_(calls), started_(clock::now()) {}

  /// Notes that a call has just ended. Different calls may be noted from different threads.
  void record(std::size_t call, clock::time_point began) {
    latencies_[call] = clock::now() - began;
  }

  measurement finish(std::size_t operations_per_call = 1);

 private:
  std::vector<clock::duration> latencies_;
  clock::time_point started_;
};

/// Makes the calls numbered from 0 to `calls`, one after another.
template <class Call>
measurement time_calls(std::size_t calls, Call call, std::size_t operations_per_call = 1) {
  stopwatch watch(calls);
  for (std::size_t i = 0; i < calls; ++i) {
    const auto began = stopwatch::clock::now();
    call(i);
    watch.record(i, began);
  }
  return watch.finish(operations_per_call);
}

/// Shares the calls among threads, which are all running before the clock starts.
measurement time_calls_on_threads(std::size_t calls, std::size_t threads,
                                  const std::function<void(std::size_t)>& call);

}  // namespace tablecast::bench
