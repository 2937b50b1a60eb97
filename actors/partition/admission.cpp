#include "partition/admission.hpp"

#include "support/gate.hpp"

namespace tablecast {

admission::ticket admission::admit(std::shared_ptr<account> holder, std::size_t bytes,
                                   deadline::clock::time_point give_up) {
  std::unique_lock lock(mutex_);
  if (!closed_ && waiters_.empty() && try_charge(*holder, bytes)) {
    return {*this, std::move(holder), bytes};
  }
  waiter self{*holder, bytes};
  const auto place = waiters_.insert(waiters_.end(), &self);
  admit_waiters();
  // Even a wait for a time that has just passed would sleep, and slow every refusal.
  if (deadline::clock::now() < give_up)
    self.wake.wait_until(lock, give_up, [&] { return self.is_admitted || closed_; });
  if (self.is_admitted) return {*this, std::move(holder), bytes};

  waiters_.erase(place);
  admit_waiters();
  if (closed_) throw exception(closed_error());
  throw exception(errc::busy, busy_message_);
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
  for (auto next = waiters_.begin(); next != waiters_.end() && !closed_;) {
    waiter& candidate = **next;
    if (!candidate.holder.is_passed_over_ && try_charge(candidate.holder, candidate.bytes)) {
      candidate.is_admitted = true;
      candidate.wake.notify_one();
      next = waiters_.erase(next);
      continue;
    }
    // It holds nothing and still does not fit. Smaller writes must not keep slipping past it.
    if (candidate.holder.bytes_ == 0) break;
    candidate.holder.is_passed_over_ = true;
    ++next;
  }
  for (waiter* each : waiters_) each->holder.is_passed_over_ = false;
}

void admission::release(account& holder, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  holder.bytes_ -= bytes;
  admitted_ -= bytes;
  admit_waiters();
}

void admission::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (waiter* each : waiters_) each->wake.notify_one();
}

}  // namespace tablecast
