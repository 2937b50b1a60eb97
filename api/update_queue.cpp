#include "update_queue.hpp"

#include <utility>

namespace tablecast::detail {

std::unique_ptr<update_queue::place> update_queue::join(const std::string& entity,
                                                        bool may_start_line) {
  const std::lock_guard lock(mutex_);
  const auto entry = may_start_line ? lines_.try_emplace(entity).first : lines_.find(entity);
  return entry == lines_.end() ? nullptr : std::make_unique<place>(*this, entry);
}

update_queue::place::place(update_queue& queue, line_map::iterator entry)
    : queue_(queue),
      entry_(entry),
      own_(entry->second.waiters.emplace(entry->second.waiters.end())) {
  ++queue_.places_;
}

update_queue::place::~place() {
  std::unique_lock lock(queue_.mutex_);
  --queue_.places_;
  auto& [waiters, turns_ended] = entry_->second;
  const bool had_turn = own_ == waiters.begin();
  waiters.erase(own_);
  if (waiters.empty()) {
    queue_.lines_.erase(entry_);
  } else if (had_turn) {
    ++turns_ended;
    const waiter next = std::exchange(waiters.front(), nullptr);
    lock.unlock();
    if (next) next->finish({});
  }
}

void update_queue::place::wait(waiter woken) {
  std::unique_lock lock(queue_.mutex_);
  turns_seen_ = entry_->second.turns_ended;
  if (own_ != entry_->second.waiters.begin()) return own_->swap(woken);
  lock.unlock();
  woken->finish({});
}

bool update_queue::place::has_moved() const {
  const std::lock_guard lock(queue_.mutex_);
  return entry_->second.turns_ended != turns_seen_;
}

}  // namespace tablecast::detail
