#pragma once

#include "change_log.hpp"
#include "pool.hpp"

#include <functional>
#include <memory>

namespace tablecast {

/// Where a copy goes.
class copy_target {
 public:
  virtual ~copy_target() = default;

  /// Returns once the batch is on disk. Unless it is urgent, it may wait for a pool that is behind.
  virtual void write(effects batch, bool is_urgent) = 0;
};

/// What `copy_target::write` comes to in the end. It writes the move's record again with the batch,
/// so that rows which arrive just after their table was dropped can still be found and erased.
void write_copy(pool& target, const move_record& incoming, effects batch, bool is_urgent);

/// Brings a range's rows to another pool while the source goes on writing to it. The calls block,
/// and failures are exceptions.
class range_copy {
 public:
  /// Construct it before the range's writes begin to be logged. `check_wanted` is called often, and
  /// throws to end the copy.
  range_copy(range_span span, pool_ptr source, copy_target& target, std::shared_ptr<change_log> log,
             std::function<void()> check_wanted);

  /// Call once every write that was not logged has ended.
  void copy_snapshot();

  /// For a target on another node, whose followers cannot read this one's log: copies the range's
  /// entries from these pools, and from here on those that it replays. Call after `copy_snapshot`.
  void copy_log(std::span<const pool_ptr> pools);

  /// Replays the log until little is left, or it stops gaining on the writers.
  void catch_up();

  /// Replays the rest. Call once every write has ended.
  void finish();

 private:
  std::size_t replay_through(datetime through);
  void add(effects::change change);
  void flush();
  bool is_in_range(const row_change& row) const;
  void add_if_about_range(const log_entry& entry);

  const range_span span_;
  const key_interval keys_ = span_.extent().keys();
  const pool_ptr source_;
  copy_target& target_;
  const std::shared_ptr<change_log> log_;
  const std::function<void()> check_wanted_;
  change_log::cursor replayed_;

  bool copies_log_ = false;
  bool is_urgent_ = false;
  effects batch_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace tablecast
