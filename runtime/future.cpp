#include "future.hpp"

namespace tablecast {

namespace detail {

void shared_state_base::on_ready(std::function<void()> next) {
  std::unique_lock lock(mutex_);
  if (!is_ready_) return next_.swap(next);
  lock.unlock();
  if (next) next();
}

bool readiness::await_ready() {
  if (state_->is_ready() || stop_.stop_requested()) return true;
  if (actor_context::current != nullptr) return false;
  block();
  return true;
}

void readiness::await_suspend(std::coroutine_handle<> waiting) {
  wake_with(actor_context::current->suspend(waiting, until_));
}

bool readiness::await_resume() {
  on_stop_.reset();
  if (!state_->is_ready()) state_->on_ready(nullptr);
  return state_->is_ready();
}

bool readiness::block() {
  if (state_->is_ready()) return true;
  if (actor_context::current != nullptr) throw std::logic_error("an actor would have blocked");

  struct wakeup {
    std::mutex mutex;
    condition changed;
    bool has_come = false;
  };
  const auto woken = std::make_shared<wakeup>();
  wake_with([woken] {
    {
      const std::lock_guard lock(woken->mutex);
      woken->has_come = true;
    }
    woken->changed.notify_one();
  });
  {
    std::unique_lock lock(woken->mutex);
    woken->changed.wait_until(lock, until_, [&] { return woken->has_come; });
  }
  return await_resume();
}

void readiness::wake_with(const std::function<void()>& wake) {
  if (stop_.stop_possible())
    on_stop_ = std::make_unique<std::stop_callback<std::function<void()>>>(stop_, wake);
  state_->on_ready(wake);
}

}  // namespace detail

future<void> pause_for(deadline::clock::duration pause, std::stop_token stop) {
  const promise<void> never;
  co_await never.get_future().ready_by(steady_now() + pause, stop);
  if (stop.stop_requested()) throw exception(closed_error());
}

future<void> pause_until_tick(deadline::clock::duration interval, std::stop_token stop) {
  const auto late = (steady_now().time_since_epoch() + (interval / 2)) % interval;
  return pause_for(interval + (interval / 2) - late, std::move(stop));
}

future<void> when_all(const std::vector<future<void>>& parts) {
  // The last part to let go of it ends the whole.
  struct tally {
    ~tally() { whole.set(first_failure); }
    promise<void> whole;
    std::mutex mutex;
    error first_failure;
  };
  const auto all = std::make_shared<tally>();
  for (const future<void>& each : parts) {
    each.then([all](const result<void>& outcome) {
      const std::lock_guard lock(all->mutex);
      if (!all->first_failure) all->first_failure = outcome.error();
    });
  }
  return all->whole.get_future();
}

future<void> when_any(const std::vector<future<void>>& parts) {
  const promise<void> first;
  for (const future<void>& each : parts) each.then(first);
  return first.get_future();
}

future<void> notifier::next_change() {
  const std::lock_guard lock(mutex_);
  return waiting_.emplace_back().get_future();
}

void notifier::notify_all() {
  std::unique_lock lock(mutex_);
  const std::vector<promise<void>> waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (const promise<void>& each : waiting) each.set({});
}

future<bool> notifier::wait_until(time_point until, std::stop_token stop,
                                  std::function<bool()> is_met) {
  while (!is_met()) {
    if (stop.stop_requested()) throw exception(closed_error());
    if (steady_now() >= until) co_return false;
    const future<void> change = next_change();
    if (is_met()) break;
    co_await change.ready_by(until, stop);
  }
  co_return true;
}

}  // namespace tablecast
