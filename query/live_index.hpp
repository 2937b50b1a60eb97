#pragma once

#include <tablecast/options.hpp>

#include "future.hpp"
#include "pool/change_log.hpp"
#include "rows/index_rows.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace tablecast {

/// An index or a view that is in service: what its actor tells those who read and write its table.
/// Thread-safe.
class live_index {
 public:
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
  bool is_within_backlog() const { return backlog_bytes() <= rules_.backlog_max; }
  bool lags_far() const { return backlog_bytes() > rules_.backlog_max / 2; }

  // For its actor.

  /// Whether there is any point in going on.
  bool is_wanted() const;

  /// `applied_bytes` is the log's `written_bytes` as of the position reached.
  void advance(const index_progress& reached, std::uint64_t applied_bytes);
  void note_failure(error failure);

  // For queries.

  /// Whether the backfill has ended and all changes through `position` are applied. Throws as
  /// `check_sound` does.
  bool has_reached(datetime position) const;

  /// Whether its actor is on this node. If not, it knows only the progress that is stored.
  bool is_followed_here() const;

  /// Tells of every change to what the calls here return.
  notifier& changes() { return changes_; }

  /// Throws if the index has been dropped or rebuilt, is stale, or has failed.
  void check_sound() const;

  void note_use(datetime now);

  // For writers.

  /// Whether its backlog is short enough for more writes, or no longer counts.
  bool has_room();

  // For the supervisor and the host.

  /// Each change takes it back to the progress that is stored.
  void set_followed_here(bool is_followed);

  /// Marks it stale if its backlog is too long, and its writes are failing or get nowhere.
  void mark_stale_if_stuck();
  void mark_stale();

  /// Empty if the catalog is up to date.
  std::optional<index_progress> unstored_progress() const;

  /// Lets the log be trimmed up to there.
  void note_stored(const index_progress& stored);

  /// The position after which the log is kept for it.
  datetime stored_position() const;

  void retire();

 private:
  void resume_locked(const index_progress& stored);
  void check_sound_locked() const;
  bool has_failed_locked() const { return problem_ == errc::unique_violation; }

  const std::shared_ptr<const index_shape> shape_;
  const std::shared_ptr<change_log> log_;
  const upkeep_options rules_;
  std::atomic<std::uint64_t> applied_bytes_ = 0;

  mutable std::mutex mutex_;
  notifier changes_;
  index_progress progress_;
  index_progress stored_;
  std::optional<change_log::cursor> needed_;
  std::optional<time_point> stuck_since_;  // When its backlog was first seen too long.
  error problem_;
  bool is_followed_here_ = false;
  bool is_retired_ = false;
};

}  // namespace tablecast
