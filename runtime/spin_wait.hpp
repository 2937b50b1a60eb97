#pragma once

#include "platform.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace tablecast {

/// Polls for a moment before a thread goes to sleep. Being woken can take 30 µs, which is a third
/// of a sync on a fast disk. Only one thread polls at a time, and it yields to any that has work.
/// Where the waits turn out to be longer, it hardly ever polls. Thread-safe.
class spin_wait {
 public:
  explicit constexpr spin_wait(std::chrono::microseconds limit) : limit_(limit) {}

  /// `is_met` is called with the lock held. The caller must still wait for it afterwards.
  void poll(std::unique_lock<std::mutex>& held, auto is_met) {
    if (is_met() || simulator::current != nullptr || is_polling_.exchange(true)) return;
    if (credit_ > 0 || ++skips_ % skips_between_tries == 0) {
      const time_point until = steady_now() + limit_;
      bool is_in_time = true;
      while (is_in_time && !is_met()) {
        held.unlock();
        std::this_thread::yield();
        is_in_time = steady_now() < until;
        held.lock();
      }
      credit_ = std::clamp(credit_ + (is_in_time ? 1 : -2), 0, credit_max);
    }
    is_polling_ = false;
  }

 private:
  static constexpr int credit_max = 16;
  static constexpr unsigned skips_between_tries = 64;

  const std::chrono::microseconds limit_;
  std::atomic<bool> is_polling_ = false;

  // These belong to the thread that polls.
  int credit_ = 0;
  unsigned skips_ = 0;
};

}  // namespace tablecast
