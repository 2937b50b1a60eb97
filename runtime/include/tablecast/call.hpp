#pragma once

// What a `pending` shares with the threads that carry out its call. Not part of the API.

#include <tablecast/condition.hpp>
#include <tablecast/deadline.hpp>
#include <tablecast/result.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace tablecast::detail {

class callback_thread;

/// A callback that need not be copyable.
class continuation {
 public:
  virtual ~continuation() = default;
  virtual void run() noexcept = 0;
};

inline error cancelled_error() { return {errc::cancelled, "a stop was requested"}; }

/// A call in progress. It ends once: with its reply, its deadline or its cancelling. Thread-safe.
class call : public std::enable_shared_from_this<call> {
 public:
  using time_point = deadline::clock::time_point;

  call(time_point due, std::shared_ptr<callback_thread> callbacks);

  /// For a coroutine, which has no deadline unless it adopts one before it first suspends.
  call();
  void adopt_deadline(time_point due);

  time_point due() const { return due_; }

  /// Claims the right to change the store. False if the call has ended or its deadline has passed.
  /// A deadline that passes before this means `timed_out`, and after it `outcome_unknown`.
  bool begin();

  void fail(error failure);
  void rethrow_later(std::exception_ptr thrown);
  void expire();

  /// As `expire`, but with `errc::cancelled`. A coroutine has the calls that it awaits cancelled
  /// instead, now and later, and so comes to its own end.
  void cancel();

  /// Call at most once, before any other thread has the call.
  void cancel_on(const std::stop_token& stop);

  /// Ends it first if its deadline has passed.
  bool has_ended();

  /// Blocks until the end, and returns its error.
  error wait();

  /// Has the callback thread run `next` after the end.
  void then(std::unique_ptr<continuation> next);
  void run_continuation();

  /// For a coroutine. Its callback runs on the same thread as those of the call that it awaits.
  void note_awaited(call& awaited);

 protected:
  /// Does nothing if the call has already ended.
  void end(auto store_outcome) {
    std::unique_lock lock(mutex_);
    if (phase_ == phase::ended) return;
    store_outcome();
    announce_end(std::move(lock));
  }

 private:
  enum class phase : std::uint8_t { waiting, begun, ended };

  void announce_end(std::unique_lock<std::mutex> lock);

  time_point due_;
  const bool is_coroutine_ = false;

  mutable std::mutex mutex_;
  condition ended_;
  phase phase_ = phase::waiting;
  error failure_;
  std::exception_ptr thrown_;
  std::shared_ptr<callback_thread> callbacks_;
  std::unique_ptr<continuation> next_;
  std::weak_ptr<call> awaited_;
  bool is_cancelled_ = false;
  std::unique_ptr<std::stop_callback<std::function<void()>>> on_stop_;
};

/// A coroutine of ours awaits this to take the deadline of the call that it carries out.
struct own_deadline {
  call::time_point due;
};

template <class T>
class call_returning : public call {
 public:
  using call::call;

  void finish(result<T> outcome) {
    if (!outcome) return fail(outcome.error());
    end([&] { outcome_.emplace(std::move(outcome)); });
  }

  /// Waits for the outcome of `waited`, which is of this type.
  static result<T> take(call& waited) {
    if (error failure = waited.wait()) return failure;
    return std::move(static_cast<call_returning&>(waited).outcome_).value();
  }

 private:
  std::optional<result<T>> outcome_;
};

}  // namespace tablecast::detail
