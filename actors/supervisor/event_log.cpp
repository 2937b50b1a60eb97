#include "supervisor/event_log.hpp"

#include <tablecast/limits.hpp>

#include "stamp_clock.hpp"

#include <algorithm>

namespace tablecast {

event_log::event_log(catalog& records) : catalog_(records) { reload(); }

void event_log::reload() {
  const std::lock_guard lock(mutex_);
  events_.clear();
  std::ranges::move(stored_after(catalog_, 0), std::back_inserter(events_));
}

std::vector<event> event_log::stored_after(const catalog& records, std::uint64_t number) {
  std::vector<event> stored = records.events();
  std::erase_if(stored, [&](const event& each) { return each.number <= number; });
  std::ranges::sort(stored, {}, &event::number);
  return stored;
}

void event_log::add(event happened) {
  happened.time = stamp_clock::system_time();
  {
    const std::lock_guard lock(mutex_);
    happened.number = events_.empty() ? 1 : events_.back().number + 1;
    events_.push_back(happened);
    if (events_.size() > limits::events_max) events_.pop_front();
  }
  // What it reports has happened, whether or not the report can be stored.
  std::ignore = detail::capture<void>([&] { catalog_.put(happened); });
}

std::vector<event> event_log::after(std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  return {std::ranges::upper_bound(events_, number, {}, &event::number), events_.end()};
}

}  // namespace tablecast
