#include "callback_thread.hpp"

namespace tablecast::detail {

std::shared_ptr<callback_thread> callback_thread::start() {
  auto started = std::make_shared<callback_thread>();
  // The thread shares ownership, because a callback may hold the store's last handle.
  started->thread_.emplace([started] { started->run(); });
  return started;
}

void callback_thread::watch(const std::shared_ptr<call>& watched) {
  const std::lock_guard lock(mutex_);
  deadlines_.emplace(watched->due(), watched);
  if (watched->due() < wakes_at_) wake_.notify_one();
}

bool callback_thread::post(std::shared_ptr<call> ended) {
  {
    const std::lock_guard lock(mutex_);
    deadlines_.erase({ended->due(), ended});
    if (has_stopped_) return false;
    due_.push_back(std::move(ended));
    ++due_count_;
  }
  wake_.notify_one();
  return true;
}

void callback_thread::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (!is_current()) std::call_once(joined_, [&] { thread_->join(); });
}

void callback_thread::run() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !due_.empty()) {
    wakes_at_ = deadlines_.empty() ? call::time_point::max() : deadlines_.begin()->first;
    const bool is_overdue = wakes_at_ <= steady_now();
    if (!is_overdue && due_.empty()) {
      wake_.wait_until(lock, wakes_at_);
      continue;
    }
    std::shared_ptr<call> next;
    if (is_overdue) {
      next = std::move(deadlines_.extract(deadlines_.begin()).value().second);
    } else {
      next = std::move(due_.front());
      due_.pop_front();
      --due_count_;
    }
    lock.unlock();
    is_overdue ? next->expire() : next->run_continuation();
    next.reset();
    lock.lock();
  }
  has_stopped_ = true;
}

}  // namespace tablecast::detail
