#pragma once

#include "change_log.hpp"
#include "pool.hpp"

#include <functional>
#include <memory>

namespace tablecast {

/// Brings a range's rows to another pool while the source goes on writing to it. The calls block,
/// and failures are exceptions.
class range_copy {
 public:
  /// Construct it before the range's writes begin to be logged. `check_wanted` is called often, and
  /// throws to end the copy.
  range_copy(range_span span, pool_ptr source, pool_ptr target, std::shared_ptr<change_log> log,
             std::function<void()> check_wanted);

  /// Call once every write that was not logged has ended.
  void copy_snapshot();

  /// Replays the log until little is left, or it stops gaining on the writers.
  void catch_up();

  /// Replays the rest. Call once every write has ended.
  void finish();

 private:
  std::size_t replay_through(datetime through);
  void add(std::string_view key, std::optional<std::string_view> stored);
  void flush();
  void wait_for_target() const;

  const range_span span_;
  const pool_ptr source_;
  const pool_ptr target_;
  const std::shared_ptr<change_log> log_;
  const std::function<void()> check_wanted_;
  change_log::cursor replayed_;

  effects batch_;
  std::size_t batch_bytes_ = 0;
};

}  // namespace tablecast
