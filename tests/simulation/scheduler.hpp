#pragma once

#include "platform.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tablecast::simulation {

using duration = deadline::clock::duration;

/// One run of a program on a simulated machine. A thread belongs to the process that started it.
struct process {
  std::string machine;

  /// What its monotonic clock read at the start of the simulation.
  time_point origin{};

  // How many faults have it so.
  int frozen = 0;
  int slowed = 0;

  bool is_dead = false;
};

/// Runs every thread as a fiber on the calling thread, in virtual time. A fiber runs until it
/// waits, and takes a random time to wake, so the seed decides how the threads interleave.
class scheduler final : public simulator {
 public:
  /// It is the current simulator while it lives. A thread of another may make one.
  explicit scheduler(std::uint64_t seed);
  ~scheduler() override;

  /// Returns when `first` does. The other threads then stay where they are.
  void run(std::function<void()> first);

  time_point now() const override;
  std::uint64_t random_number() override;
  void wait(const void* address, time_point until) override;
  void notify_all(const void* address) override;
  std::uint64_t start_thread(std::function<void()> body) override;
  void join_thread(std::uint64_t number) override;
  std::uint64_t running_thread() const override;

  /// The true time, which no process can read.
  duration elapsed() const { return elapsed_; }

  std::size_t draw(std::size_t choices) { return dice_() % choices; }
  duration draw(duration longest) { return duration(dice_() % (longest.count() + 1)); }

  process& add_process(std::string machine);
  process& running_process() const;
  std::uint64_t start_thread_in(process& owner, std::function<void()> body);

  /// Ends one of the faults that `process::frozen` counts.
  void thaw(process& owner);

  /// Its threads never run again, and nothing of theirs is destroyed. So this does not return if
  /// the caller is one of them.
  void kill(process& owner);

  /// Stands for all that has happened: which thread ran when, and whatever was recorded.
  std::uint64_t digest() const { return digest_; }
  void record(std::string_view bytes);

  /// A line for each thread that waits: its machine, for how long, and in which functions.
  std::string describe_waits();

 private:
  struct fiber;
  using queue = std::multimap<duration, fiber*>;

  static void enter();
  void resume(fiber& next);
  void suspend();
  void wake_at(fiber& sleeper, duration due);
  void withdraw(fiber& sleeper);
  void mix(std::uint64_t number);

  std::mt19937_64 dice_;
  simulator* const outer_;
  const std::size_t late_odds_ = std::size_t{4} << (2 * draw(3));  ///< One wake in so many is late.
  duration elapsed_{};
  std::uint64_t digest_ = 0;

  std::list<process> processes_;
  std::map<std::uint64_t, std::unique_ptr<fiber>> fibers_;
  std::vector<std::unique_ptr<fiber>> spare_;
  std::uint64_t last_number_ = 0;
  fiber* running_ = nullptr;
  bool is_describing_ = false;

  queue due_;
  std::unordered_map<const void*, std::vector<fiber*>> waiting_;
  std::vector<fiber*> frozen_;
};

}  // namespace tablecast::simulation
