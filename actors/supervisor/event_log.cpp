#include "supervisor/event_log.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

future<void> event_log::load() {
  const std::vector<event> stored =
      co_await context_.workers.run([&] { return records_.events(); });
  events_.emplace(stored.begin(), stored.end());
  stored_through_ = stored.empty() ? 0 : stored.back().number;
}

void event_log::check_loaded() const {
  if (!events_) throw exception(errc::moved, "the supervisor is starting");
}

void event_log::add(event happened) {
  check_loaded();
  happened.time = context_.clock.now();
  happened.number = events_->empty() ? 1 : events_->back().number + 1;
  events_->push_back(std::move(happened));
  if (events_->size() > limits::events_max) events_->pop_front();
  context_.log.watch("store an event", store());
}

// The first to get its turn stores the others' too.
future<void> event_log::store() {
  std::uint64_t through = 0;
  co_await catalog_.commit([&](catalog_edit& edit) {
    for (const event& each : after(stored_through_)) edit.put(each);
    through = events_->back().number;
  });
  stored_through_ = std::max(stored_through_, through);
}

std::vector<event> event_log::after(std::uint64_t number) const {
  check_loaded();
  return {std::ranges::upper_bound(*events_, number, {}, &event::number), events_->end()};
}

}  // namespace tablecast
