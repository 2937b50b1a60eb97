#pragma once

#include "index/live_index.hpp"
#include "index/table_log.hpp"
#include "slice.hpp"

#include <functional>
#include <memory>
#include <optional>

namespace tablecast {

/// What an index actor does: turns the next stretch of the change log, and of the backfill, into
/// one batch of rows, and has their ranges write it. It never waits, except for other nodes. Not
/// thread-safe.
///
/// One batch is under way at a time, and each row ends as the last change to it says. So any part
/// of the log can be applied again, and the backfill may be ahead of the log or behind it.
class index_follower {
 public:
  using continuation = std::function<void(const error&)>;

  index_follower(std::shared_ptr<live_index> index, const node& store);

  /// Starts a batch, unless one is under way or there is nothing to do. `resume_later` is called
  /// from any thread, and must lead to a call of `resume`.
  void wake(const continuation& resume_later);
  void resume(const error& outcome, const continuation& resume_later);

  bool is_idle() const { return !batch_; }

 private:
  struct batch {
    index_progress reached;
    std::uint64_t applied_bytes = 0;
    chore work{};
    bool is_sent = false;
  };

  void attempt(const std::function<void()>& step);
  void begin_batch(const continuation& resume_later);
  void continue_batch(const continuation& resume_later);
  std::optional<batch> prepare();
  void read_log(batch& next, derived_changes& changes) const;
  void backfill(batch& next, derived_changes& changes);
  void backfill_locally(batch& next) const;
  void fail(const error& failure);

  const std::shared_ptr<live_index> index_;
  const node& store_;
  const table_log log_{store_, index_->log()};

  std::optional<batch> batch_;
  std::uint64_t applied_bytes_;
  std::optional<datetime> backfill_saw_;  // The backfill has seen no later write.
  live_index::clock::time_point retry_at_{};
};

}  // namespace tablecast
