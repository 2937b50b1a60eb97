#pragma once

#include <tablecast/options.hpp>

#include "change_log.hpp"
#include "index_rows.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace tablecast {

/// An index or a view that is in service: what its actor tells those who read and write its table.
/// Thread-safe.
class live_index {
 public:
  using clock = std::chrono::steady_clock;

  /// `log` is the table's. `stored` is what the catalog has.
  live_index(std::shared_ptr<const index_shape> shape, std::shared_ptr<change_log> log,
             const index_progress& stored, const upkeep_options& rules);

  const std::shared_ptr<const index_shape>& shape() const { return shape_; }
  const index_record& record() const { return shape_->index(); }

  /// Null for a local index, which writes keep up to date themselves.
  const std::shared_ptr<change_log>& log() const { return log_; }

  index_progress progress() const;
  index_state state() const;
  error problem() const;
  std::uint64_t backlog_bytes() const;

  // For its actor.

  /// Whether there is any point in going on.
  bool is_wanted() const;

  /// `applied_bytes` is the log's `written_bytes` as of the position reached.
  void advance(const index_progress& reached, std::uint64_t applied_bytes);
  void note_failure(error failure);

  // For queries.

  /// Whether the backfill has ended and all changes through `position` are applied, by that time.
  /// Throws as `check_sound` does.
  bool wait_for(datetime position, clock::time_point until) const;

  /// Throws if the index has been dropped or rebuilt, is stale, or has failed.
  void check_sound() const;

  void note_use(datetime now);

  // For writers.

  /// False if its backlog is still too long at that time.
  bool wait_for_room(clock::time_point until);

  // For the upkeep.

  void mark_stale_if_stuck();

  /// Empty if the catalog is up to date.
  std::optional<index_progress> unstored_progress() const;

  /// Lets the log be trimmed up to there.
  void note_stored(const index_progress& stored);

  /// The same on a node that does not follow the index, and so knows only what is stored.
  void adopt(const index_progress& stored);

  /// The position after which the log is kept for it.
  datetime stored_position() const;

  void retire();

 private:
  void resume_locked(const index_progress& stored);
  void mark_stale_if_stuck_locked();
  void check_sound_locked() const;
  bool has_failed_locked() const { return problem_ == errc::unique_violation; }

  const std::shared_ptr<const index_shape> shape_;
  const std::shared_ptr<change_log> log_;
  const upkeep_options rules_;
  std::atomic<std::uint64_t> applied_bytes_ = 0;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  index_progress progress_;
  index_progress stored_;
  std::optional<change_log::cursor> needed_;
  std::optional<clock::time_point> stuck_since_;  // When its backlog was first seen too long.
  error problem_;
  bool is_retired_ = false;
};

}  // namespace tablecast
