#pragma once

#include <tablecast/call.hpp>
#include <tablecast/limits.hpp>

#include "fork.hpp"
#include "platform.hpp"

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

namespace tablecast::detail {

/// The one thread of a store that runs users' code. It also ends the calls that nobody blocks on
/// when their deadlines pass. Thread-safe.
class callback_thread {
 public:
  static std::shared_ptr<callback_thread> start();

  /// Keeps the call's deadline until it is posted.
  void watch(const std::shared_ptr<call>& watched);

  /// Queues the call's continuation. False once the thread has ended.
  bool post(std::shared_ptr<call> ended);

  /// Whether to refuse new asynchronous calls. That is what bounds the queue, since neither their
  /// callers nor the commit thread may wait.
  bool is_overloaded() const { return due_count_ >= limits::due_callbacks_max; }

  bool is_current() const { return thread_->is_current(); }

  /// Whether the thread is in a process that this one was forked from.
  bool is_inherited() const { return owner_.is_an_ancestor(); }

  /// Runs what was posted and ends the thread. Waits for that unless called from a callback.
  void stop();

 private:
  void run();

  const owning_process owner_;
  std::mutex mutex_;
  condition wake_;
  std::set<std::pair<call::time_point, std::shared_ptr<call>>> deadlines_;
  call::time_point wakes_at_ = call::time_point::max();
  std::deque<std::shared_ptr<call>> due_;
  std::atomic<std::size_t> due_count_ = 0;
  bool stopping_ = false;
  bool has_stopped_ = false;

  std::optional<thread> thread_;
  std::once_flag joined_;
};

}  // namespace tablecast::detail
