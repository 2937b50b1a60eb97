#pragma once

#include "protocol/node_context.hpp"

#include <atomic>
#include <chrono>

namespace tablecast {

/// Brings a replica up to date that nothing else writes to. For its actor.
class log_follower {
 public:
  log_follower(const node_context& context, log_store& logs, replica_ptr stored)
      : context_(context), logs_(logs), stored_(std::move(stored)) {}

  /// One step of a standby: it applies what the log has gained, and copies the next chunk if it is
  /// being rebuilt. Yields the pause before the next.
  future<std::chrono::milliseconds> follow(replica_set set, std::stop_token stop);

  /// Applies all that the replica's log has.
  future<void> catch_up(std::stop_token stop);

  /// The one that the replica follows.
  std::unique_ptr<shared_log> open_log() const;

  /// Throws unless the log goes on from where the replica is. It blocks.
  void check_log(shared_log& log) { read(log); }

  // As of the last read.
  bool is_cut_off() const { return outcome_ == shared_log::page::outcome::cut_off; }
  bool is_log_lost() const { return outcome_ == shared_log::page::outcome::lost; }

 private:
  // These block.
  shared_log::page read(shared_log& log);
  bool apply_page(bool is_standby);  ///< Returns whether there is more.

  future<void> copy_chunk(replica_set set, bool starts_afresh, std::stop_token stop);

  const node_context context_;
  log_store& logs_;
  const replica_ptr stored_;
  std::atomic<shared_log::page::outcome> outcome_ = shared_log::page::outcome::read;
  time_point synced_at_{};
  time_point next_chunk_at_{};
};

}  // namespace tablecast
