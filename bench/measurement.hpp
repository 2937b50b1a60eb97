#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tablecast::bench {

struct measurement {
  double ops_per_s = 0;

  /// The latencies of whole calls, however many operations each holds.
  double p50_us = 0;
  double p99_us = 0;

  /// Whatever else a workload measures, by names that end in their units.
  std::vector<std::pair<std::string, double>> others{};
};

struct system_result {
  std::string system;
  measurement measured;
};

struct workload_result {
  std::string name;
  std::vector<system_result> systems;
};

/// There must be at least one latency.
measurement summarise(double ops_per_s, std::vector<std::chrono::nanoseconds> latencies);

/// Times a known number of calls, from its construction to `finish`.
class stopwatch {
 public:
  using clock = std::chrono::steady_clock;

  explicit stopwatch(std::size_t calls) : latencies_(calls), started_(clock::now()) {}

  /// Notes that a call has just ended, and returns the time. Different calls may be noted from
  /// different threads.
  clock::time_point record(std::size_t call, clock::time_point began) {
    const clock::time_point now = clock::now();
    latencies_[call] = now - began;
    return now;
  }

  /// The calls from `made` on were not made.
  measurement finish(std::size_t operations_per_call = 1, std::size_t made = SIZE_MAX);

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

struct pace {
  std::size_t threads = 1;

  /// No call starts after this long, so that a slow system does not take all day.
  std::chrono::milliseconds time_max{};

  std::size_t operations_per_call = 1;
};

/// Shares the calls among threads, which are all running before the clock starts. Also returns how
/// many were made: always the first ones.
std::pair<measurement, std::size_t> time_calls_on_threads(
    std::span<const std::function<void()>> calls, const pace& given);

}  // namespace tablecast::bench
