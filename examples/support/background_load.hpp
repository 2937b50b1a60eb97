#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <vector>

namespace tablecast::examples {

/// Threads that each call `step` with their own number, again and again, and at least once.
class background_load {
 public:
  background_load(std::size_t threads, const std::function<void(std::size_t)>& step);
  ~background_load() { is_stopping_ = true; }

  /// Waits for the threads, and throws what any of them threw.
  void stop();

 private:
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::future<void>> threads_;
};

}  // namespace tablecast::examples
