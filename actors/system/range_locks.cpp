#include "system/range_locks.hpp"

#include <utility>

namespace tablecast {

range_locks::lock::lock(range_locks& issuer, const region& keys)
    : issuer_(issuer),
      place_(issuer.entries_.insert(issuer.entries_.end(), {keys, issuer.next_number_++})) {}

range_locks::lock::~lock() {
  issuer_.entries_.erase(place_);
  issuer_.released_.notify_all();
}

future<range_locks::handle> range_locks::acquire(region keys, error cancel_others) {
  if (cancel_others) cancel(keys, cancel_others);
  const handle held = std::make_shared<lock>(*this, keys);
  co_await wait_until_free(keys, held->place_->number);
  co_return held;
}

range_locks::handle range_locks::try_acquire(const region& keys) {
  return !is_closed_ && is_free(keys, next_number_) ? std::make_shared<lock>(*this, keys) : nullptr;
}

future<void> range_locks::wait_for_earlier(region keys) {
  return wait_until_free(std::move(keys), next_number_);
}

void range_locks::close() {
  is_closed_ = true;
  cancel(region::everything(), closed_error());
  released_.notify_all();
}

future<void> range_locks::wait_until_unused() {
  while (!entries_.empty()) co_await released_.next_change();
}

void range_locks::cancel(const region& keys, const error& reason) {
  for (entry& each : entries_) {
    if (!each.keys.overlaps(keys)) continue;
    each.cancellation = reason;
    each.cancelled.request_stop();
  }
}

future<void> range_locks::wait_until_free(region keys, std::uint64_t before) {
  while (!is_closed_ && !is_free(keys, before)) co_await released_.next_change();
  if (is_closed_) throw exception(closed_error());
}

bool range_locks::is_free(const region& keys, std::uint64_t before) const {
  for (auto next = entries_.begin(); next != entries_.end() && next->number < before; ++next) {
    if (next->keys.overlaps(keys)) return false;
  }
  return true;
}

}  // namespace tablecast
