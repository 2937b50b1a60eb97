#pragma once

#include "executor.hpp"
#include "partition/partition_writer.hpp"
#include "rows/hosted_range.hpp"
#include "system/actor_system.hpp"
#include "system/fault_hook.hpp"

#include <functional>
#include <memory>

namespace tablecast {

/// The way to a partition actor, which owns one range and puts its writes in order. Thread-safe.
class partition_inbox {
 public:
  virtual ~partition_inbox() = default;

  virtual const range_span& span() const = 0;

  /// The job answers its own caller, usually from the commit thread. If the actor is idle, this
  /// thread does its part, and so a refusal may be answered before this returns. False, and the job
  /// is left alone, once the actor has been retired.
  virtual bool send(std::shared_ptr<write_job>& job) = 0;

  // These are for the host.

  /// Has it write to this range. Writes that came earlier have been kept, in order.
  virtual void start(hosted_range range) = 0;
  virtual bool has_started() const = 0;

  /// No more writes will come. Ends once the actor has handed the rest to the pool, and has ended.
  /// If it was never started, its writes end as `errc::moved`.
  virtual future<void> retire() = 0;

  /// Whether an exception has ended the actor. The writes in its mailbox end as
  /// `errc::unavailable`.
  virtual bool has_failed() const = 0;
};

/// `on_failure` is called as such an actor ends. `on_work` must outlive the actor.
std::shared_ptr<partition_inbox> spawn_partition_actor(actor_system& actors, executor& workers,
                                                       range_span span, const fault_hook& on_work,
                                                       partition_writer::diverter divert,
                                                       std::function<void()> on_failure);

}  // namespace tablecast
