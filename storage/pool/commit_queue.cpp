#include "pool/commit_queue.hpp"

#include <utility>

namespace tablecast {
namespace {

/// Enough to keep the disk busy, and little enough that other ranges never wait long behind it.
constexpr std::size_t owner_bytes_max = std::size_t{1} << 20;

/// Beyond this, a larger batch only delays the first commits in it.
constexpr std::size_t group_bytes_max = std::size_t{2} << 20;

error refused_after_failure(std::string_view cause, errc code = errc::io_error) {
  return {code, "the write was not made, because " + std::string(cause)};
}

}  // namespace

commit_queue::commit_queue(group_writer write, std::size_t queued_bytes_max, bool gathers)
    : write_(std::move(write)),
      queued_bytes_max_(queued_bytes_max),
      gathers_(gathers),
      thread_([this] { run(); }) {}

void commit_queue::stop() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopping_, true)) return;
  }
  wake_.notify_one();
  thread_.join();
}

error commit_queue::refusal_of(const commit& submitted) const {
  if (!submitted.owner) return {};
  if (closure_) return closure_;
  const auto is_over = [](const auto& owner) { return owner->has_ended() || owner->is_sealed_; };
  if (is_over(submitted.owner) || std::ranges::any_of(submitted.other_owners, is_over))
    return {errc::unavailable, "the range has a new owner"};
  if (submitted.basis == failures_) return {};
  if (last_failure_ == errc::disk_full) return last_failure_;
  return refused_after_failure("an earlier one failed");
}

void commit_queue::submit(commit submitted) {
  if (const error refusal = try_submit(submitted)) submitted.done(refusal);
}

error commit_queue::try_submit(commit& submitted) {
  const std::size_t bytes = submitted.changes.bytes();
  std::unique_lock lock(mutex_);
  if (error refusal = refusal_of(submitted)) return refusal;
  queued_bytes_ += bytes;
  const commit& queued = waiting_.emplace_back(std::move(submitted));
  if (queued.owner) {
    queued.owner->queued_bytes_ += bytes;
    for (const auto& change : queued.changes.changes) {
      if (change.in != column::rows) continue;
      queued_rows_.erase(change.key);  // Its key is a view into the earlier commit.
      queued_rows_.emplace(change.key, &change);
    }
  }
  const bool is_awaited = waiting_.size() >= awaited_;
  lock.unlock();
  if (is_awaited) wake_.notify_one();
  return {};
}

bool commit_queue::find_queued(std::span<database::row_lookup> lookups) const {
  const std::lock_guard lock(mutex_);
  bool has_found = false;
  for (database::row_lookup& each : lookups) {
    if (each.is_done || queued_rows_.empty()) continue;
    const auto found = queued_rows_.find(each.key);
    if (found == queued_rows_.end()) continue;
    each.row = found->second->value;
    each.is_done = has_found = true;
  }
  return has_found;
}

std::vector<std::pair<std::string, std::string>> commit_queue::queued_in(
    const key_interval& keys) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<std::string, std::string>> rows;
  for (const auto& [key, change] : queued_rows_) {
    if (change->value && keys.low <= key && key < keys.high) rows.emplace_back(key, *change->value);
  }
  return rows;
}

error commit_queue::last_failure() const {
  const std::lock_guard lock(mutex_);
  return last_failure_;
}

bool commit_queue::is_congested(const generation& owner) const {
  return owner.queued_bytes_ >= owner_bytes_max || queued_bytes_ >= queued_bytes_max_;
}

void commit_queue::end(generation& owner) {
  const std::lock_guard lock(mutex_);
  owner.ended_ = true;
}

void commit_queue::seal(generation& owner) {
  const std::lock_guard lock(mutex_);
  owner.is_sealed_ = true;
}

void commit_queue::close(const error& reason) {
  const std::lock_guard lock(mutex_);
  closure_ = reason;
}

error commit_queue::closure() const {
  const std::lock_guard lock(mutex_);
  return closure_;
}

void commit_queue::run() {
  for (auto group = take_group(); !group.empty(); group = take_group()) {
    const time_point began = gathers_ ? steady_now() : time_point();
    finish(group, write_group(group));
    group.clear();  // Now, as the next group may be long in coming.
    if (gathers_) gather(steady_now() - began);
  }
}

// Callers who have just been answered often write again at once. Without this wait they would miss
// the next group, and two groups of half the size would take turns.
void commit_queue::gather(time_point::duration write_time) {
  const time_point until =
      steady_now() + std::min<time_point::duration>(write_time, std::chrono::milliseconds(5));
  std::unique_lock lock(mutex_);
  if (queued_bytes_ < owner_bytes_max / 2)
    wake_.wait_until(lock, until, [&] { return stopping_ || waiting_.size() >= awaited_; });
  awaited_ = 0;
}

std::vector<commit> commit_queue::take_group() {
  std::unique_lock lock(mutex_);
  const auto has_work = [&] { return stopping_ || !waiting_.empty(); };
  for_next_write_.poll(lock, has_work);
  wake_.wait(lock, has_work);
  // Only every other group overtakes, so that the rest cannot starve.
  std::vector<commit> group = has_been_overtaken_ ? std::vector<commit>() : take_overtakers();
  has_been_overtaken_ = !group.empty() && !waiting_.empty();
  if (!group.empty()) return group;

  for (std::size_t bytes = 0; !waiting_.empty() && bytes < group_bytes_max; waiting_.pop_front()) {
    bytes += group.emplace_back(std::move(waiting_.front())).changes.bytes();
  }
  return group;
}

std::vector<commit> commit_queue::take_overtakers() {
  std::vector<commit> group;
  auto kept = waiting_.begin();
  auto next = kept;
  for (std::size_t bytes = 0; next != waiting_.end() && next->owner && bytes < group_bytes_max;
       ++next) {
    if (next->may_overtake) {
      bytes += group.emplace_back(std::move(*next)).changes.bytes();
    } else {
      if (kept != next) *kept = std::move(*next);
      ++kept;
    }
  }
  waiting_.erase(kept, next);
  return group;
}

error commit_queue::write_group(std::span<const commit> group) {
  try {
    // A group that writes nothing must not pass for a sign that the disk works again.
    if (last_failure()) write_({});
    write_(group);
    return {};
  } catch (const exception& thrown) {
    const error& failure = thrown.error();
    if (failure == errc::outcome_unknown) return failure;
    return refused_after_failure(failure.message(), failure.code());
  } catch (const std::exception& unexpected) {
    return {errc::outcome_unknown, unexpected.what()};
  }
}

void commit_queue::finish(std::vector<commit>& group, const error& outcome) {
  const std::size_t attempted = group.size();
  error refusal = outcome;
  {
    const std::lock_guard lock(mutex_);
    last_failure_ = outcome;
    if (outcome == errc::outcome_unknown) {
      refusal = refused_after_failure("an earlier one failed: " + outcome.message(),
                                      closure_ ? closure_.code() : errc::io_error);
    }
    if (outcome) {
      // Anything that is waiting may have been built on the failed changes.
      ++failures_;
      for (commit& next : std::exchange(waiting_, {})) group.push_back(std::move(next));
    }
    for (const commit& ended : group) forget(ended);
    // It does not wait for all of these callers, since their next writes may be to other pools.
    if (gathers_) awaited_ = std::max(attempted, waiting_.size() + (attempted / 3));
  }
  for (std::size_t i = 0; i < group.size(); ++i) {
    const bool untouched = i >= attempted || group[i].changes.empty();
    group[i].done(untouched ? refusal : outcome);
  }
}

void commit_queue::forget(const commit& ended) {
  const std::size_t bytes = ended.changes.bytes();
  queued_bytes_ -= bytes;
  if (!ended.owner) return;
  ended.owner->queued_bytes_ -= bytes;
  for (const auto& change : ended.changes.changes) {
    const auto found = queued_rows_.find(change.key);
    if (found != queued_rows_.end() && found->second == &change) queued_rows_.erase(found);
  }
}

}  // namespace tablecast
