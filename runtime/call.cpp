#include <tablecast/call.hpp>

#include "callback_thread.hpp"
#include "spin_wait.hpp"

#include <deque>

namespace tablecast::detail {
namespace {

/// A callback that leads to another does not nest it, or a long chain would overflow the stack.
void continue_on_this_thread(std::shared_ptr<call> ended) {
  // A pointer, because a store that is a global closes after the thread's objects are destroyed.
  thread_local std::deque<std::shared_ptr<call>>* running = nullptr;
  if (running != nullptr) return running->push_back(std::move(ended));
  std::deque<std::shared_ptr<call>> due = {std::move(ended)};
  for (running = &due; !due.empty(); due.pop_front()) due.front()->run_continuation();
  running = nullptr;
}

/// Asked before the call's mutex is taken, which a thread of the parent may have held at the fork.
/// A process that was never forked does not touch the pointer.
bool is_from_before_fork(const std::shared_ptr<callback_thread>& callbacks) {
  return fork_depth.load(std::memory_order_relaxed) > 0 && callbacks && callbacks->is_inherited();
}

}  // namespace

call::call(time_point due, std::shared_ptr<callback_thread> callbacks)
    : due_(due), callbacks_(std::move(callbacks)) {}

call::call() : due_(deadline::never().resolve({})), is_coroutine_(true) {}

void call::adopt_deadline(time_point due) {
  due_ = due;
  phase_ = phase::begun;
}

bool call::begin() {
  if (steady_now() >= due_) expire();
  const std::lock_guard lock(mutex_);
  if (phase_ == phase::ended) return false;
  phase_ = phase::begun;
  return true;
}

void call::fail(error failure) {
  end([&] { failure_ = std::move(failure); });
}

void call::rethrow_later(std::exception_ptr thrown) {
  end([&] { thrown_ = std::move(thrown); });
}

void call::expire() {
  end([&] {
    failure_ = phase_ == phase::begun
                   ? error(errc::outcome_unknown, "the deadline passed while the change was made")
                   : error(errc::timed_out, "the deadline passed before the call could start");
  });
}

void call::cancel() {
  if (is_coroutine_) {
    std::unique_lock lock(mutex_);
    is_cancelled_ = true;
    const std::shared_ptr<call> awaited = awaited_.lock();
    lock.unlock();
    return awaited ? awaited->cancel() : void();
  }
  end([&] {
    failure_ = phase_ == phase::begun
                   ? error(errc::outcome_unknown, "a stop was requested while the change was made")
                   : cancelled_error();
  });
}

void call::cancel_on(const std::stop_token& stop) {
  if (!stop.stop_possible()) return;
  on_stop_ =
      std::make_unique<std::stop_callback<std::function<void()>>>(stop, [self = weak_from_this()] {
        if (const auto alive = self.lock()) alive->cancel();
      });
}

void call::announce_end(std::unique_lock<std::mutex> lock) {
  phase_ = phase::ended;
  const bool has_continuation = next_ != nullptr;
  const auto callbacks = has_continuation ? callbacks_ : nullptr;
  lock.unlock();
  ended_.notify_all();
  if (!has_continuation || (callbacks && callbacks->post(shared_from_this()))) return;
  continue_on_this_thread(shared_from_this());
}

bool call::has_ended() {
  if (is_from_before_fork(callbacks_)) return true;
  if (steady_now() >= due_) expire();
  const std::lock_guard lock(mutex_);
  return phase_ == phase::ended;
}

error call::wait() {
  if (is_from_before_fork(callbacks_)) return inherited_error();
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return phase_ == phase::ended; };
  if (!is_over() && is_coroutine_ && callbacks_ && callbacks_->is_current()) {
    return {errc::outcome_unknown,
            "a callback cannot wait() for a call that needs its thread; use then() or co_await"};
  }
  static constinit spin_wait for_lone_write(std::chrono::microseconds(200));
  for_lone_write.poll(lock, is_over);
  if (!ended_.wait_until(lock, due_, is_over)) {
    lock.unlock();
    expire();
    lock.lock();
  }
  if (thrown_) std::rethrow_exception(thrown_);
  return failure_;
}

void call::then(std::unique_ptr<continuation> next) {
  if (is_from_before_fork(callbacks_)) return next->run();
  const auto self = shared_from_this();
  std::unique_lock lock(mutex_);
  if (const auto callbacks = callbacks_) {
    lock.unlock();
    callbacks->watch(self);
    lock.lock();
  }
  next_ = std::move(next);
  if (phase_ == phase::ended) announce_end(std::move(lock));
}

void call::run_continuation() {
  const auto next = std::move(next_);
  next->run();
}

void call::note_awaited(call& awaited) {
  if (is_from_before_fork(awaited.callbacks_)) return;
  {
    const std::scoped_lock lock(mutex_, awaited.mutex_);
    if (!callbacks_) callbacks_ = awaited.callbacks_;
    awaited_ = awaited.weak_from_this();
    if (!is_cancelled_) return;
  }
  awaited.cancel();
}

}  // namespace tablecast::detail
