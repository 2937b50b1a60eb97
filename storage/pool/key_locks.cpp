#include "pool/key_locks.hpp"

#include <xxhash.h>

#include <algorithm>

namespace tablecast {

lock_key lock_key::of(std::string_view stored_key, lock_mode mode) {
  return {XXH3_64bits(stored_key.data(), stored_key.size()), mode};
}

lock_key lock_key::of_turn(std::string_view partition_start) {
  return {XXH3_64bits_withSeed(partition_start.data(), partition_start.size(), 1)};
}

void key_locks::lock::wait(const wait_check& check_wanted) const {
  while (!is_granted()) {
    check_wanted();
    granted().ready_by(steady_now() + std::chrono::milliseconds(10)).block();
  }
}

bool key_locks::queue::admits(lock_mode mode) const {
  using enum lock_mode;
  if (mode == read && count(committing) > 0) return false;
  return std::ranges::none_of(std::array{read, intention, check, write}, [&](lock_mode held) {
    return count(held) > 0 && (held != mode || mode == write);
  });
}

void key_locks::queue::grant(lock::place& next) {
  next.is_granted = true;
  holders.push_back(next);
  ++count(next.key.mode);
}

void key_locks::queue::grant_waiting(wakeups& granted) {
  while (!waiting.empty() && admits(waiting.front().key.mode)) {
    lock::place& next = waiting.front();
    waiting.pop_front();
    grant(next);
    if (--next.owner->missing_ == 0) granted.push_back(next.owner->waiter_.value());
  }
}

key_locks::handle key_locks::add(lock_keys keys, entry how) {
  auto added = std::make_shared<lock>(*this);
  std::ranges::sort(keys, {}, &lock_key::hash);
  added->places_.reserve(keys.size());
  for (const lock_key& each : keys) {
    if (added->places_.empty() || added->places_.back().key.hash != each.hash) {
      added->places_.emplace_back(*added, each);
    } else if (added->places_.back().key.mode != each.mode) {
      added->places_.back().key.mode = lock_mode::write;
    }
  }
  added->is_for_reading_ = keys.empty() || keys.front().mode == lock_mode::read;

  const std::lock_guard guard(mutex_);
  if (!added->is_for_reading_) {
    ++writers_;
    ++requests_;
  }
  for (lock::place& each : added->places_) {
    if (!added->is_for_reading_) ++stripe_of(each.key.hash);
    queue& line = queues_[each.key.hash];
    if (how == entry::seize && !line.admits(each.key.mode)) {
      for (const lock::place& holder : line.holders) holder.owner->is_broken_ = true;
    }
    if (how != entry::queue || (line.waiting.empty() && line.admits(each.key.mode))) {
      line.grant(each);
    } else {
      line.waiting.push_back(each);
      ++added->missing_;
    }
  }
  if (added->missing_ > 0) added->waiter_.emplace();
  return added;
}

void key_locks::release(lock& ended) {
  wakeups granted;
  {
    const std::lock_guard guard(mutex_);
    for (lock::place& each : ended.places_) {
      const auto found = queues_.find(each.key.hash);
      queue& line = found->second;
      (each.is_granted ? line.holders : line.waiting).erase(places::s_iterator_to(each));
      if (each.is_granted) --line.count(each.key.mode);
      line.grant_waiting(granted);
      if (line.holders.empty()) queues_.erase(found);
      if (!ended.is_for_reading_) --stripe_of(each.key.hash);
    }
    if (!ended.is_for_reading_) --writers_;
  }
  for (const promise<void>& each : granted) each.set({});
}

void key_locks::downgrade(lock& held) {
  wakeups granted;
  {
    const std::lock_guard guard(mutex_);
    for (lock::place& each : held.places_) {
      queue& line = queues_.at(each.key.hash);
      --line.count(std::exchange(each.key.mode, lock_mode::committing));
      ++line.count(lock_mode::committing);
      line.grant_waiting(granted);
    }
  }
  for (const promise<void>& each : granted) each.set({});
}

bool key_locks::is_any_held(const lock_keys& keys) const {
  return std::ranges::any_of(keys, [&](const lock_key& each) {
    if (stripe_of(each.hash) == 0) return false;
    const std::lock_guard guard(mutex_);
    const auto found = queues_.find(each.hash);
    return found != queues_.end() &&
           found->second.count(lock_mode::write) + found->second.count(lock_mode::check) > 0;
  });
}

}  // namespace tablecast
