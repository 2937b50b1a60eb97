#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tablecast {

/// Threads for work that blocks, which must stay off CAF's scheduler. Threads start as they are
/// needed. Thread-safe.
class worker_pool {
 public:
  explicit worker_pool(std::size_t threads_max) : threads_max_(threads_max) {}
  ~worker_pool() { stop(); }

  std::size_t threads_max() const { return threads_max_; }

  /// False if the queue is full or the pool has stopped. The job must not throw.
  [[nodiscard]] bool post(std::function<void()> job);

  /// Calls `job` with each number below `count`, on this thread and on any workers that are free.
  /// Rethrows the first exception.
  void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job);

  /// Finishes the jobs that were posted.
  void stop();

 private:
  void run();

  const std::size_t threads_max_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_threads_ = 0;
  bool stopping_ = false;
};

}  // namespace tablecast
