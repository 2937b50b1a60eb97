#pragma once

#include "faults/workload.hpp"
#include "platform.hpp"

#include <exception>
#include <list>
#include <mutex>
#include <span>

namespace tablecast::testing {

/// Whether a fault excuses a call that ends so.
bool is_excusable(errc outcome);

/// As `eventually`, but by the clock that a simulation can take over.
bool poll_until(std::chrono::milliseconds interval, const std::function<bool()>& is_met);

/// Repeats the call while a fault excuses what it throws. Throws a `breach` if that lasts.
void until_it_answers(std::string_view what, const std::function<void()>& call);

/// Runs the workloads' threads while it lives. Its calls throw the first breach that one has met.
class load {
 public:
  struct settings {
    std::uint64_t seed = 0;

    /// No fault will come, and so every read and write must succeed.
    bool is_calm = false;

    /// If set, threads rest about this many times as long as their workload asks, plus as many
    /// milliseconds. Leases then expire after hundreds of steps, and not after thousands.
    int slowdown = 0;
  };

  load(const deployment& site, std::span<const std::unique_ptr<workload>> workloads,
       const settings& pace);
  ~load() { join(); }

  /// Waits for so many more steps, however they end.
  void let_run(std::uint64_t steps);

  /// Waits until every workload that does not rest has had more steps succeed.
  void demand_progress();

  /// Waits until the workload is about to make its next long call.
  void wait_for_long_call(std::string_view workload_name);

  /// Waits for a condition that the load will bring about.
  void run_until(std::string_view awaited, const std::function<bool()>& is_met);

  /// Returns how many steps succeeded.
  std::uint64_t stop();

 private:
  void run(std::size_t index, worker& self);

  /// False if the load is stopping.
  bool rest(const workload& work, worker& self, bool has_failed);
  void join();

  const std::span<const std::unique_ptr<workload>> workloads_;
  const settings pace_;
  std::atomic<std::uint64_t> steps_ = 0;
  std::vector<std::atomic<std::uint64_t>> successes_;

  std::mutex mutex_;
  condition stopping_;
  bool is_stopping_ = false;
  std::exception_ptr first_breach_;
  error last_failure_;
  std::list<thread> threads_;
};

}  // namespace tablecast::testing
