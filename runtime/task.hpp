#pragma once

#include <tablecast/result.hpp>

#include "failures.hpp"

#include <coroutine>
#include <optional>
#include <utility>

namespace tablecast {

namespace detail {

template <class T>
struct task_outcome {
  void return_value(result<T> given) { outcome.emplace(std::move(given)); }
  std::optional<result<T>> outcome;
};

template <>
struct task_outcome<void> {
  void return_void() { outcome.emplace(); }
  std::optional<result<void>> outcome;
};

}  // namespace detail

/// A coroutine that is one step of another: it starts when that awaits it, and resumes that
/// directly when it ends. A `future` would cost a message for this. Await it once, in the statement
/// that makes it.
template <class T>
class [[nodiscard]] task {
 public:
  struct promise_type : detail::task_outcome<T> {
    struct final_step : std::suspend_always {
      std::coroutine_handle<> await_suspend(
          std::coroutine_handle<promise_type> ended) const noexcept {
        return ended.promise().caller;
      }
    };

    task get_return_object() {
      return task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() noexcept { return {}; }
    final_step final_suspend() noexcept { return {}; }
    void unhandled_exception() { this->outcome.emplace(current_failure()); }

    std::coroutine_handle<> caller;
  };

  task(task&& other) noexcept : frame_(std::exchange(other.frame_, nullptr)) {}
  ~task() {
    if (frame_) frame_.destroy();
  }

  /// Await it for the `result<T>`.
  struct outcome_awaiter : std::suspend_always {
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const {
      frame.promise().caller = caller;
      return frame;
    }
    result<T> await_resume() const { return std::move(frame.promise().outcome).value(); }

    std::coroutine_handle<promise_type> frame;
  };
  outcome_awaiter outcome() const { return {{}, frame_}; }

  /// Awaiting the task itself yields the T, and throws its error.
  struct value_awaiter : outcome_awaiter {
    T await_resume() const { return outcome_awaiter::await_resume().value(); }
  };
  value_awaiter operator co_await() const { return {outcome()}; }

 private:
  explicit task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace tablecast
