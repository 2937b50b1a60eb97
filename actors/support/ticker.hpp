#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace tablecast {

/// A thread that calls a function again and again, with a pause before each call.
class ticker {
 public:
  ticker(std::chrono::milliseconds pause, std::function<void()> tick)
      : thread_([this, pause, tick = std::move(tick)] {
          while (!is_stopped_within(pause)) tick();
        }) {}

  /// Waits for a call that is under way.
  ~ticker() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  bool is_stopped_within(std::chrono::milliseconds pause) {
    std::unique_lock lock(mutex_);
    return wake_.wait_for(lock, pause, [&] { return is_stopping_; });
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace tablecast
