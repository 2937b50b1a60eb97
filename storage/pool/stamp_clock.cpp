#include "pool/stamp_clock.hpp"

#include <algorithm>
#include <ctime>

namespace tablecast {
namespace {

/// Long enough to outlast a glitch, and short enough for a leap that corrects a slow clock.
constexpr std::chrono::minutes leap_ignored_for_max(5);

datetime origin_of(const clock_reading& reading) { return reading.wall - reading.monotonic; }

bool are_close(datetime a, datetime b) { return abs(a - b) <= clock_state::tolerance; }

}  // namespace

clock_reading stamp_clock::read_system_clocks() {
  timespec since_boot{};
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return {system_time(), std::chrono::seconds(since_boot.tv_sec) +
                             floor<ticks>(std::chrono::nanoseconds(since_boot.tv_nsec))};
}

std::unique_lock<std::mutex> stamp_clock::read_and_lock() {
  const clock_reading reading = read_();
  std::unique_lock lock(mutex_);
  if (origin_ && !ignored_ && are_close(origin_of(reading), *origin_)) {
    state_.advance_to(reading.wall);
  } else {
    // The first reading may be from before a step that another thread has already taken.
    take_step(read_());
  }
  return lock;
}

void stamp_clock::take_step(const clock_reading& reading) {
  const datetime origin = origin_of(reading);
  if (origin_ && origin > *origin_ + clock_state::tolerance) {
    if (!ignored_ || !are_close(origin, ignored_->origin)) ignored_ = {origin, reading.monotonic};
    const ticks wait =
        std::min<ticks>(clock_state::probation(origin - *origin_), leap_ignored_for_max);
    if (reading.monotonic - ignored_->began < wait)
      return state_.advance_to(*origin_ + reading.monotonic);
  }
  // What the monotonic clock has measured since the last reading is no part of the step.
  if (origin_) state_.advance_to(*origin_ + reading.monotonic);
  state_.jump_to(reading.wall, /*is_opening=*/!origin_);
  for (const clock_state::slow_period& each : state_.slow_periods)
    behind_until_ = std::max(behind_until_.load(), each.last);
  origin_ = origin;
  ignored_.reset();
}

datetime stamp_clock::take_position() {
  has_given_stamps_.store(true, std::memory_order_relaxed);
  return state_.position = std::max(state_.position + ticks(1), state_.time + state_.offset);
}

write_stamp stamp_clock::next_stamp() {
  const auto lock = read_and_lock();
  const datetime timestamp = state_.take_timestamp();
  return {take_position(), timestamp, state_.time, state_.confirmed_time()};
}

datetime stamp_clock::next_position() {
  const auto lock = read_and_lock();
  return take_position();
}

datetime stamp_clock::last_position() const {
  const std::lock_guard lock(mutex_);
  return state_.position;
}

void stamp_clock::skip_past(datetime used) {
  const std::lock_guard lock(mutex_);
  state_.position = std::max(state_.position, used);
}

datetime stamp_clock::current_position() {
  const auto lock = read_and_lock();
  return std::max(state_.position, state_.time + state_.offset);
}

datetime stamp_clock::time_of(datetime position) const {
  const std::lock_guard lock(mutex_);
  return position - state_.offset;
}

// Positions from before a correction can look older than they are.
datetime stamp_clock::position_older_than(ticks age) {
  const auto lock = read_and_lock();
  const datetime time = state_.confirmed_time() - age;
  return time < state_.corrected_at || fence_ ? datetime()
                                              : std::max(time + state_.offset, datetime());
}

datetime stamp_clock::now() {
  const auto lock = read_and_lock();
  return state_.time;
}

datetime stamp_clock::confirmed_time() {
  const auto lock = read_and_lock();
  return state_.confirmed_time();
}

datetime stamp_clock::catch_up_with(datetime time) {
  const auto lock = read_and_lock();
  if (time <= state_.time + clock_state::tolerance) state_.advance_to(time);
  return std::min(time, state_.time);
}

datetime stamp_clock::corrected(datetime timestamp, datetime now) const {
  const bool is_ahead = timestamp > now + clock_state::far_ahead;
  if (!is_ahead && timestamp > behind_until_.load(std::memory_order_relaxed)) return timestamp;
  const std::lock_guard lock(mutex_);
  return state_.corrected(timestamp, now);
}

std::optional<ticks> stamp_clock::ignored_leap() {
  const auto lock = read_and_lock();
  return ignored_ && origin_ ? std::optional(ignored_->origin - *origin_) : std::nullopt;
}

void stamp_clock::accept_leap() {
  const std::lock_guard lock(mutex_);
  if (ignored_) ignored_->began -= leap_ignored_for_max;
}

bool stamp_clock::has_gone_back() const {
  const std::lock_guard lock(mutex_);
  return state_.has_gone_back;
}

error stamp_clock::fence() const {
  if (!is_fenced_) return {};
  const std::lock_guard lock(mutex_);
  return fence_;
}

void stamp_clock::set_fence(error reason) {
  const std::lock_guard lock(mutex_);
  fence_ = std::move(reason);
  is_fenced_ = static_cast<bool>(fence_);
  if (!fence_ && std::exchange(state_.has_gone_back, false)) ++state_.revision;
}

clock_state stamp_clock::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void stamp_clock::restore(const clock_state& stored) {
  const std::lock_guard lock(mutex_);
  // A pool that opens in a running store knows nothing newer of the time.
  origin_ ? state_.exclude(stored) : state_.restore(stored);
}

void stamp_clock::exclude(const clock_state& other) {
  const auto lock = read_and_lock();
  state_.exclude(other);
}

}  // namespace tablecast
