#pragma once

#include "faults/workload.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <thread>

namespace tablecast::testing {

/// Whether a fault excuses a call that ends so.
bool is_excusable(errc outcome);

/// Runs the workloads' threads while it lives. Its calls throw the first breach that one has met.
class load {
 public:
  /// With `is_calm`, no fault will come, and so every read and write must succeed.
  load(const deployment& site, std::span<const std::unique_ptr<workload>> workloads,
       std::uint64_t seed, bool is_calm);
  ~load() { join(); }

  /// Waits for so many more steps, however they end.
  void let_run(std::uint64_t steps);

  /// Waits until every workload that does not rest has had more steps succeed.
  void demand_progress();

  /// Waits until the workload is about to make its next long call.
  void wait_for_long_call(std::string_view workload_name);

  /// Waits for a condition that the load will bring about.
  void run_until(std::string_view awaited, const std::function<bool()>& condition);

  /// Returns how many steps succeeded.
  std::uint64_t stop();

 private:
  void run(std::size_t index, worker self);
  void join();

  const std::span<const std::unique_ptr<workload>> workloads_;
  const bool is_calm_;
  std::atomic<std::uint64_t> steps_ = 0;
  std::vector<std::atomic<std::uint64_t>> successes_;

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::exception_ptr first_breach_;
  error last_failure_;
  std::vector<std::thread> threads_;
};

}  // namespace tablecast::testing
