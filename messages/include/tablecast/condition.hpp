#pragma once

// Waiting in a way that a simulation can take over. Not part of the API.

#include <tablecast/deadline.hpp>

#include <condition_variable>
#include <mutex>

namespace tablecast::detail {

/// As `std::condition_variable`.
class condition {
 public:
  using lock = std::unique_lock<std::mutex>;

  void notify_one();
  void notify_all();

  /// May return early for no reason.
  void wait_until(lock& held, deadline::clock::time_point until);

  bool wait_until(lock& held, deadline::clock::time_point until, auto is_met) {
    while (!is_met()) {
      if (steady_now() >= until) return false;
      wait_until(held, until);
    }
    return true;
  }
  void wait(lock& held, auto is_met) {
    while (!is_met()) wait_until(held, deadline::clock::time_point::max());
  }

 private:
  std::condition_variable real_;
};

}  // namespace tablecast::detail
