#pragma once

#include <tablecast/call.hpp>
#include <tablecast/result.hpp>

#include <concepts>
#include <coroutine>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace tablecast {

namespace detail {
/// <tablecast/asio.hpp> defines it.
template <class T>
struct asio_operation;
}  // namespace detail

/// A call that has started. Take its result once, in one of three ways:
///
///     result<etag> r = films.async().insert(heat).wait();
///     films.async().insert(heat).then([](result<etag> r) { ... });
///     result<etag> r = co_await films.async().insert(heat);
///
/// Dropping a `pending` does not cancel the call; a stop token in its deadline does.
///
/// Callbacks run, and suspended coroutines resume, one at a time on the store's callback thread;
/// once the store has closed, on the caller's. They may use the store, blocking calls included.
/// While one runs, the others wait. A callback must not throw.
///
/// A coroutine may also return `pending<T>`. It starts at once, ends with `co_return` of a
/// `result<T>`, and turns a `tablecast::exception` into its error. Any other exception is thrown
/// again by `wait` and `co_await`, and reaches a callback as `errc::outcome_unknown`.
template <class T>
class [[nodiscard]] pending {
 public:
  explicit pending(std::shared_ptr<detail::call_returning<T>> started)
      : pending(std::move(started), detail::call_returning<T>::take) {}

  pending(pending&&) noexcept = default;
  pending& operator=(pending&&) noexcept = default;

  /// Whether the result is there, so that `wait` would not block.
  bool ready() const { return started().has_ended(); }

  /// Blocks until the call ends. In a callback, waiting for an unfinished coroutine or `update`
  /// gives `errc::outcome_unknown`, since it needs that same thread to go on.
  result<T> wait() {
    started();
    return take_(*std::exchange(call_, nullptr));
  }

  template <std::invocable<result<T>> Callback>
  void then(Callback callback) {
    detail::call& waited = started();
    after(waited, [self = std::move(*this), callback = std::move(callback)]() mutable {
      callback(self.wait_without_throwing());
    });
  }

  /// The same call, with `convert` applied to its value by whichever thread takes the result.
  template <class U, std::invocable<T> Convert>
  pending<U> transform(Convert convert) && {
    return {std::move(call_), [take = std::move(take_), convert](detail::call& ended) -> result<U> {
              result<T> outcome = take(ended);
              if (!outcome) return outcome.error();
              return convert(std::move(*outcome));
            }};
  }

  /// A function that ends the call as a stop token would. Any thread may call it, at any time.
  auto canceller() const {
    return [started = started().weak_from_this()] {
      if (const auto alive = started.lock()) alive->cancel();
    };
  }

  /// Completes through one of Asio's tokens. It needs <tablecast/asio.hpp>.
  template <class Token>
  auto operator()(Token&& token) {
    return detail::asio_operation<T>::start(std::move(*this), std::forward<Token>(token));
  }

  bool await_ready() const { return ready(); }
  result<T> await_resume() { return wait(); }

  void await_suspend(std::coroutine_handle<> suspended) {
    after(started(), [suspended] { suspended.resume(); });
  }

  class promise_type;

 private:
  template <class U>
  friend class pending;

  pending(std::shared_ptr<detail::call> started, std::function<result<T>(detail::call&)> take)
      : call_(std::move(started)), take_(std::move(take)) {}

  detail::call& started() const {
    if (!call_) throw std::logic_error("the result of this pending call was already taken");
    return *call_;
  }

  result<T> wait_without_throwing() {
    try {
      return wait();
    } catch (const std::exception& thrown) {
      return error(errc::outcome_unknown, std::string("the call threw: ") + thrown.what());
    } catch (...) {
      return error(errc::outcome_unknown, "the call threw");
    }
  }

  template <class Work>
  static void after(detail::call& waited, Work work) {
    struct holder : detail::continuation {
      explicit holder(Work&& given) : held(std::move(given)) {}
      void run() noexcept override { held(); }
      Work held;
    };
    waited.then(std::make_unique<holder>(std::move(work)));
  }

  std::shared_ptr<detail::call> call_;
  std::function<result<T>(detail::call&)> take_;
};

template <class T>
class pending<T>::promise_type {
 public:
  pending get_return_object() { return pending(call_); }
  std::suspend_never initial_suspend() noexcept { return {}; }
  void return_value(result<T> outcome) { outcome_.emplace(std::move(outcome)); }

  void unhandled_exception() {
    try {
      throw;
    } catch (const exception& thrown) {
      outcome_.emplace(thrown.error());
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }

  /// The frame goes before the result arrives. Its handles could otherwise keep the store open
  /// after the caller has let go of its own.
  struct final_step : std::suspend_always {
    void await_suspend(std::coroutine_handle<promise_type> frame) const noexcept {
      promise_type ended = std::move(frame.promise());
      frame.destroy();
      if (ended.outcome_) {
        ended.call_->finish(std::move(*ended.outcome_));
      } else {
        ended.call_->rethrow_later(std::move(ended.thrown_));
      }
    }
  };
  final_step final_suspend() noexcept { return {}; }

  std::suspend_never await_transform(detail::own_deadline adopted) {
    call_->adopt_deadline(adopted.due);
    return {};
  }

  template <class Awaitable>
  decltype(auto) await_transform(Awaitable&& awaited) {
    if constexpr (requires { awaited.call_; }) {
      call_->note_awaited(awaited.started());
      // NOLINTNEXTLINE(bugprone-move-forwarding-reference): awaiting uses a pending up.
      return std::remove_cvref_t<Awaitable>(std::move(awaited));
    } else {
      return std::forward<Awaitable>(awaited);
    }
  }

 private:
  std::shared_ptr<detail::call_returning<T>> call_ = std::make_shared<detail::call_returning<T>>();
  std::optional<result<T>> outcome_;
  std::exception_ptr thrown_;
};

namespace detail {

/// Lets one definition of a call serve its blocking and its asynchronous form.
template <class U, class T>
result<U> transform(result<T> outcome, auto convert) {
  if (!outcome) return outcome.error();
  return convert(std::move(*outcome));
}

template <class U, class T>
pending<U> transform(pending<T> started, auto convert) {
  return std::move(started).template transform<U>(std::move(convert));
}

}  // namespace detail
}  // namespace tablecast
