#include "supervisor/reservations.hpp"

#include "support/gate.hpp"

#include <algorithm>

namespace tablecast {

reservations::reservation::~reservation() {
  const std::lock_guard lock(issuer_.mutex_);
  issuer_.entries_.erase(place_);
  issuer_.released_.notify_all();
}

void reservations::reservation::check_wanted() const {
  const std::lock_guard lock(issuer_.mutex_);
  if (issuer_.closure_) throw exception(issuer_.closure_);
  if (place_->cancellation) throw exception(place_->cancellation);
}

reservations::handle reservations::reserve(const region& keys, const error& cancel_others) {
  std::unique_lock lock(mutex_);
  for (entry& ahead : entries_) {
    if (cancel_others && ahead.keys.overlaps(keys)) ahead.cancellation = cancel_others;
  }
  const auto place = entries_.insert(entries_.end(), {keys, next_number_++});
  auto claimed = std::make_unique<reservation>(*this, place);
  const std::uint64_t number = place->number;
  lock.unlock();
  wait_until_free(keys, number);
  return claimed;
}

reservations::handle reservations::try_reserve(const region& keys) {
  const std::lock_guard lock(mutex_);
  if (!is_free(keys, next_number_)) return nullptr;
  return std::make_unique<reservation>(*this,
                                       entries_.insert(entries_.end(), {keys, next_number_++}));
}

void reservations::wait_for_earlier(const region& keys) {
  std::unique_lock lock(mutex_);
  const std::uint64_t before = next_number_;
  lock.unlock();
  wait_until_free(keys, before);
}

void reservations::close() {
  const std::lock_guard lock(mutex_);
  closure_ = closed_error();
  released_.notify_all();
}

// Between its steps a backup holds a reservation on no thread, so closing cannot count on a
// release.
void reservations::wait_until_free(const region& keys, std::uint64_t before) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return closure_ || is_free(keys, before); });
  if (!is_free(keys, before)) throw exception(closure_);
}

bool reservations::is_free(const region& keys, std::uint64_t before) const {
  return std::ranges::none_of(entries_, [&](const entry& each) {
    return each.number < before && each.keys.overlaps(keys);
  });
}

}  // namespace tablecast
