#include "live_index.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {

live_index::live_index(std::shared_ptr<const index_shape> shape, std::shared_ptr<change_log> log,
                       const index_progress& stored, const upkeep_options& rules)
    : shape_(std::move(shape)),
      log_(shape_->definition().local ? nullptr : std::move(log)),
      rules_(rules),
      stored_(stored) {
  resume_locked(stored);
  if (log_ && !progress_.is_stale) needed_.emplace(log_, stored.applied);
}

void live_index::resume_locked(const index_progress& stored) {
  const datetime last_used = std::max(progress_.last_used, stored.last_used);
  progress_ = stored;
  progress_.last_used = last_used;
  progress_.is_stale = stored.is_stale || record().is_outdated;
  if (log_) applied_bytes_ = log_->written_bytes();
  problem_ = stored.violation.empty() ? error() : error(errc::unique_violation, stored.violation);
  changes_.notify_all();
}

index_progress live_index::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

index_state live_index::state() const {
  const std::lock_guard lock(mutex_);
  if (progress_.is_stale) return index_state::stale;
  if (has_failed_locked()) return index_state::failed;
  return progress_.backfill_from ? index_state::building : index_state::ready;
}

error live_index::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

std::uint64_t live_index::backlog_bytes() const {
  const std::uint64_t applied = applied_bytes_;
  return log_ ? std::max(log_->written_bytes(), applied) - applied : 0;
}

bool live_index::is_wanted() const {
  const std::lock_guard lock(mutex_);
  return !is_retired_ && !progress_.is_stale && !has_failed_locked();
}

void live_index::advance(const index_progress& reached, std::uint64_t applied_bytes) {
  const std::lock_guard lock(mutex_);
  if (progress_.is_stale) return;
  progress_.applied = reached.applied;
  progress_.backfill_from = reached.backfill_from;
  progress_.backfilled = reached.backfilled;
  applied_bytes_ = applied_bytes;
  stuck_since_.reset();
  problem_ = {};
  changes_.notify_all();
}

void live_index::note_failure(error failure) {
  const std::lock_guard lock(mutex_);
  problem_ = std::move(failure);
  if (has_failed_locked()) progress_.violation = problem_.message();
  changes_.notify_all();
}

bool live_index::has_reached(datetime position) const {
  const std::lock_guard lock(mutex_);
  check_sound_locked();
  return !progress_.backfill_from && (!log_ || progress_.applied >= position);
}

bool live_index::is_followed_here() const {
  const std::lock_guard lock(mutex_);
  return is_followed_here_;
}

void live_index::set_followed_here(bool is_followed) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_followed_here_, is_followed) != is_followed) resume_locked(stored_);
}

void live_index::check_sound() const {
  const std::lock_guard lock(mutex_);
  check_sound_locked();
}

void live_index::check_sound_locked() const {
  if (has_failed_locked()) throw exception(problem_);
  if (!is_retired_ && !progress_.is_stale) return;
  throw exception(errc::unavailable,
                  fmt::format("{} {}", record().name,
                              is_retired_ ? "has just been dropped or rebuilt" : "is stale"));
}

void live_index::note_use(datetime now) {
  const std::lock_guard lock(mutex_);
  // Coarse, or every interval with a query in it would need a write to the catalog.
  if (abs(now - progress_.last_used) > rules_.unused_after / 16) progress_.last_used = now;
}

bool live_index::has_room() {
  if (is_within_backlog()) return true;
  mark_stale_if_stuck();
  const std::lock_guard lock(mutex_);
  return is_retired_ || progress_.is_stale;
}

void live_index::mark_stale_if_stuck() {
  std::unique_lock lock(mutex_);
  if (progress_.is_stale || is_within_backlog()) return;
  if (!stuck_since_) stuck_since_ = steady_now();
  if (!problem_ && steady_now() - *stuck_since_ < rules_.stale_after) return;
  if (!problem_) problem_ = {errc::timed_out, "its writes did not end"};
  lock.unlock();
  mark_stale();
}

void live_index::mark_stale() {
  const std::lock_guard lock(mutex_);
  progress_.is_stale = true;
  changes_.notify_all();
}

std::optional<index_progress> live_index::unstored_progress() const {
  const std::lock_guard lock(mutex_);
  return is_retired_ || progress_ == stored_ ? std::nullopt : std::optional(progress_);
}

void live_index::note_stored(const index_progress& stored) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(stored_, stored) == stored) return;
  if (stored.is_stale) needed_.reset();
  if (needed_) needed_->advance_to(stored.applied);
  if (!is_followed_here_) resume_locked(stored);
}

datetime live_index::stored_position() const {
  const std::lock_guard lock(mutex_);
  return stored_.applied;
}

void live_index::retire() {
  const std::lock_guard lock(mutex_);
  is_retired_ = true;
  needed_.reset();
  changes_.notify_all();
}

}  // namespace tablecast
