#pragma once

#include "future.hpp"

#include <cstddef>
#include <deque>
#include <memory>

namespace tablecast::detail {

/// Lets a few of one actor's coroutines go on at a time, in order of arrival.
class semaphore {
 public:
  /// Gives its place back when it is destroyed.
  using permit = std::unique_ptr<semaphore, void (*)(semaphore*)>;

  explicit semaphore(std::size_t places) : free_(places) {}

  future<permit> acquire() {
    if (free_ > 0) {
      --free_;
    } else {
      const future<void> handed_on = waiting_.emplace_back().get_future();
      co_await handed_on;
    }
    co_return permit(this, release);
  }

 private:
  static void release(semaphore* self) {
    if (self->waiting_.empty()) {
      ++self->free_;
    } else {
      self->waiting_.front().set({});
      self->waiting_.pop_front();
    }
  }

  std::size_t free_;
  std::deque<promise<void>> waiting_;
};

}  // namespace tablecast::detail
