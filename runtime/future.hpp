#pragma once

// The outcome of work that is under way, and the coroutines that wait for it.
//
// A function that returns `future<T>` may be a coroutine, which starts at once. On an actor,
// `co_await` suspends it: the actor takes other messages, and a message resumes it. On any other
// thread, `co_await` blocks. So the same code serves a caller's own thread and an actor.
//
// Inside a `co_await` expression, g++ 12 destroys twice the members of a braced temporary, and what
// a lambda captures by value. Give such things a name first.

#include <tablecast/result.hpp>

#include "failures.hpp"
#include "platform.hpp"

#include <algorithm>
#include <atomic>
#include <coroutine>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <utility>
#include <vector>

namespace tablecast {

inline error closed_error() { return {errc::closed, "the store is closed"}; }

/// The actor whose message this thread is handling, as far as a coroutine needs it.
class actor_context {
 public:
  virtual ~actor_context() = default;

  /// Resumes the coroutine on this actor at `until`, or sooner if the result is called. Any thread
  /// may call the result, any number of times.
  virtual std::function<void()> suspend(std::coroutine_handle<> waiting, time_point until) = 0;

  static inline thread_local actor_context* current = nullptr;
};

namespace detail {

/// What a future and its promise share, apart from the outcome.
class shared_state_base {
 public:
  bool is_ready() const { return is_ready_; }

  /// Has `next` called when the outcome is there, in place of any earlier one.
  void on_ready(std::function<void()> next);

 protected:
  /// Calls `store` unless there is an outcome already.
  void complete(auto store) {
    std::unique_lock lock(mutex_);
    if (is_ready_) return;
    store();
    is_ready_ = true;
    const auto next = std::exchange(next_, nullptr);
    lock.unlock();
    if (next) next();
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> is_ready_ = false;
  std::function<void()> next_;
};

template <class T>
struct shared_state : shared_state_base {
  void set(result<T> given) {
    complete([&] { outcome.emplace(std::move(given)); });
  }
  std::optional<result<T>> outcome;
};

/// Waits until the state is ready, the time has come or a stop is requested. Yields whether the
/// state is ready.
class [[nodiscard]] readiness {
 public:
  readiness(std::shared_ptr<shared_state_base> state, time_point until, std::stop_token stop)
      : state_(std::move(state)), until_(until), stop_(std::move(stop)) {}

  bool await_ready();
  void await_suspend(std::coroutine_handle<> waiting);
  bool await_resume();

  /// Throws `std::logic_error` on an actor, which must never block.
  bool block();

 private:
  void wake_with(const std::function<void()>& wake);

  std::shared_ptr<shared_state_base> state_;
  time_point until_;
  std::stop_token stop_;
  std::unique_ptr<std::stop_callback<std::function<void()>>> on_stop_;
};

template <class T>
class coroutine_promise;

}  // namespace detail

/// Take its outcome once: with `co_await`, `outcome`, `get` or `then`. Dropping it does not cancel
/// the work.
template <class T>
class [[nodiscard]] future {
 public:
  using promise_type = detail::coroutine_promise<T>;

  explicit future(std::shared_ptr<detail::shared_state<T>> state) : state_(std::move(state)) {}

  /// One that is ready.
  explicit future(result<T> outcome) : state_(std::make_shared<detail::shared_state<T>>()) {
    state_->set(std::move(outcome));
  }

  bool is_ready() const { return state_->is_ready(); }

  /// Whoever waits for the outcome gives up at that time, with `errc::timed_out`.
  future expiring_at(time_point due) const {
    future limited = *this;
    limited.due_ = std::min(due, due_);
    return limited;
  }

  /// Whoever waits for the outcome gives up once a stop is requested, with `errc::closed`.
  future cancelled_by(std::stop_token stop) const {
    future limited = *this;
    limited.stop_ = std::move(stop);
    return limited;
  }

  /// Await it for the `result<T>`.
  struct outcome_awaiter : detail::readiness {
    outcome_awaiter(const future& awaited)
        : readiness(awaited.state_, awaited.due_, awaited.stop_), source(awaited) {}
    result<T> await_resume() {
      readiness::await_resume();
      return source.take();
    }
    future source;
  };
  outcome_awaiter outcome() const { return *this; }

  /// Awaiting the future itself yields the T, and throws its error.
  struct value_awaiter : outcome_awaiter {
    using outcome_awaiter::outcome_awaiter;
    T await_resume() { return outcome_awaiter::await_resume().value(); }
  };
  value_awaiter operator co_await() const { return *this; }

  /// These two block, and so are not for actors.
  result<T> wait() const {
    detail::readiness(state_, due_, stop_).block();
    return take();
  }
  T get() const { return wait().value(); }

  /// Await it for whether the outcome is there by that time. It leaves the outcome to be taken.
  detail::readiness ready_by(time_point until, std::stop_token stop = {}) const {
    return {state_, until, std::move(stop)};
  }

  /// `next` runs on whichever thread ends the work, so it must be quick. It waits without limit.
  void then(std::function<void(result<T>)> next) const {
    state_->on_ready(
        [state = state_.get(), next = std::move(next)] { next(std::move(*state->outcome)); });
  }

  /// `convert` takes the `result<T>` as `then` would, and returns or throws the new outcome.
  template <class U>
  future<U> transform(auto convert) const {
    const auto converted = std::make_shared<detail::shared_state<U>>();
    then([converted, convert = std::move(convert)](result<T> given) {
      converted->set(capture_all<U>([&] { return convert(std::move(given)); }));
    });
    return future<U>(converted).expiring_at(due_).cancelled_by(stop_);
  }

 private:
  result<T> take() const {
    if (is_ready()) return std::move(*state_->outcome);
    if (stop_.stop_requested()) return closed_error();
    return error(errc::timed_out, "no answer came in time");
  }

  std::shared_ptr<detail::shared_state<T>> state_;
  time_point due_ = time_point::max();
  std::stop_token stop_;
};

/// Copies share one outcome, and the first that is set counts. If the last copy goes without one,
/// that is because its actor or its threads have stopped, and the outcome is `errc::closed`.
/// Thread-safe.
template <class T>
class promise {
 public:
  future<T> get_future() const { return future<T>(owner_->state); }
  void set(result<T> outcome) const { owner_->state->set(std::move(outcome)); }

  /// So that it can be given to `future::then`, and as a callback.
  void operator()(result<T> outcome) const { set(std::move(outcome)); }

 private:
  struct owner {
    ~owner() {
      if (!state->is_ready()) state->set(closed_error());
    }
    const std::shared_ptr<detail::shared_state<T>> state =
        std::make_shared<detail::shared_state<T>>();
  };

  std::shared_ptr<owner> owner_ = std::make_shared<owner>();
};

namespace detail {

template <class T>
class coroutine_promise_base {
 public:
  // The outcome is set last, so that whoever waits finds the coroutine's variables destroyed.
  ~coroutine_promise_base() { state_->set(outcome_ ? std::move(*outcome_) : closed_error()); }

  future<T> get_return_object() { return future<T>(state_); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  std::suspend_never final_suspend() noexcept { return {}; }
  void unhandled_exception() { outcome_.emplace(current_failure()); }

 protected:
  void set_outcome(result<T> outcome) { outcome_.emplace(std::move(outcome)); }

 private:
  std::optional<result<T>> outcome_;
  std::shared_ptr<shared_state<T>> state_ = std::make_shared<shared_state<T>>();
};

template <class T>
class coroutine_promise : public coroutine_promise_base<T> {
 public:
  void return_value(result<T> outcome) { this->set_outcome(std::move(outcome)); }
};

template <>
class coroutine_promise<void> : public coroutine_promise_base<void> {
 public:
  void return_void() { set_outcome({}); }
};

}  // namespace detail

inline future<void> ready_future() { return future<void>(result<void>()); }

/// Fails with `errc::closed` if a stop is requested.
future<void> pause_for(deadline::clock::duration pause, std::stop_token stop);

/// For periodic work. Pauses until a multiple of the interval that is at least half of one away, so
/// that all such work shares its wake-ups.
future<void> pause_until_tick(deadline::clock::duration interval, std::stop_token stop);

/// Ends when they all have, with the first failure. Like `then`, it waits without limit.
future<void> when_all(const std::vector<future<void>>& parts);

/// Ends when the first of them does.
future<void> when_any(const std::vector<future<void>>& parts);

/// Tells those who wait that something has changed. Thread-safe.
class notifier {
 public:
  /// Ends at the next `notify_all`. Call it before you look at what may change.
  future<void> next_change();
  void notify_all();

  /// Yields false if `is_met` still does not hold at that time. Fails with `errc::closed` if a stop
  /// is requested.
  future<bool> wait_until(time_point until, std::stop_token stop, std::function<bool()> is_met);

 private:
  std::mutex mutex_;
  std::vector<promise<void>> waiting_;
};

}  // namespace tablecast
