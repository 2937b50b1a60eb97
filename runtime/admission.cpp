#include "admission.hpp"

namespace tablecast {

std::optional<admission::ticket> admission::try_admit(const std::shared_ptr<account>& holder,
                                                      std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!waiters_.empty() || !try_charge(*holder, bytes)) return std::nullopt;
  return ticket(*this, holder, bytes);
}

future<admission::ticket> admission::admit(std::shared_ptr<account> holder, std::size_t bytes,
                                           time_point give_up, std::stop_token stop) {
  std::unique_lock lock(mutex_);
  const auto place = waiters_.insert(waiters_.end(), waiter{*holder, bytes});
  const future<void> admitted = place->admitted.get_future();
  admit_waiters();
  lock.unlock();
  if (steady_now() < give_up) co_await admitted.ready_by(give_up, stop);

  lock.lock();
  if (admitted.is_ready()) co_return ticket(*this, std::move(holder), bytes);
  waiters_.erase(place);
  admit_waiters();
  co_return stop.stop_requested() ? closed_error() : error(errc::busy, busy_message_);
}

bool admission::try_charge(account& holder, std::size_t bytes) {
  // A write that is larger than the whole budget goes alone.
  const std::size_t needed = holder.bytes_ == 0 ? bytes : holder.bytes_ + (2 * bytes);
  if (admitted_ > 0 && admitted_ + needed > budget_) return false;
  holder.bytes_ += bytes;
  admitted_ += bytes;
  return true;
}

void admission::admit_waiters() {
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    waiter& candidate = *next;
    if (!candidate.holder.is_passed_over_ && try_charge(candidate.holder, candidate.bytes)) {
      candidate.admitted.set({});
      next = waiters_.erase(next);
      continue;
    }
    // It holds nothing and still does not fit. Smaller writes must not keep slipping past it.
    if (candidate.holder.bytes_ == 0) break;
    candidate.holder.is_passed_over_ = true;
    ++next;
  }
  for (const waiter& each : waiters_) each.holder.is_passed_over_ = false;
}

void admission::release(account& holder, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  holder.bytes_ -= bytes;
  admitted_ -= bytes;
  admit_waiters();
}

}  // namespace tablecast
