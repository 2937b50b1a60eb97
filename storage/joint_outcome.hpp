#pragma once

#include <tablecast/result.hpp>

#include <functional>
#include <future>
#include <memory>
#include <mutex>

namespace tablecast {

/// Shared by the parts of some work. When the last lets go of it, it reports the first failure.
class joint_outcome {
 public:
  explicit joint_outcome(std::function<void(const error&)> done) : done_(std::move(done)) {}
  ~joint_outcome() { done_(first_failure_); }

  joint_outcome(const joint_outcome&) = delete;
  joint_outcome& operator=(const joint_outcome&) = delete;

  void note(const error& outcome) {
    const std::lock_guard lock(mutex_);
    if (!first_failure_) first_failure_ = outcome;
  }

 private:
  std::function<void(const error&)> done_;
  std::mutex mutex_;
  error first_failure_;
};

/// Calls `start(done)`, and returns what it will give to `done`.
std::future<error> outcome_of(auto start) {
  const auto promise = std::make_shared<std::promise<error>>();
  auto outcome = promise->get_future();
  start([promise](const error& ended) { promise->set_value(ended); });
  return outcome;
}

}  // namespace tablecast
