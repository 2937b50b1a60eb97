#pragma once

#include "executor.hpp"
#include "partition/write_job.hpp"
#include "rows/slice.hpp"
#include "system/fault_hook.hpp"

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace tablecast {

/// What a partition actor does: feeds its writes to the slice in order, and holds them back while
/// it has no slice yet or the pool is congested.
///
/// One thread at a time has the turn to use the slice. That is usually the actor's. A caller that
/// finds the writer idle takes the turn for its own write, which spares waking a thread. A write
/// that must read the disk takes the turn to a worker, so that no actor or caller waits for that.
class partition_writer : public std::enable_shared_from_this<partition_writer> {
 public:
  /// Takes a user's write that is to go on as a transaction, with its place in line for the turn
  /// among such writes to its partition.
  using diverter = std::function<void(shard_ref, std::shared_ptr<write_job>, key_locks::handle)>;

  partition_writer(executor& workers, diverter divert)
      : workers_(workers), divert_(std::move(divert)) {}

  // These are for the actor. They throw if a write has, on whichever thread.

  /// `request_resume` is called on any thread, and must lead to a call of `resume`.
  void start(hosted_range range, std::function<void()> request_resume);
  void accept(std::shared_ptr<write_job> job);
  void resume();

  /// No more writes will come. If it never started, the range has left for another node.
  void retire();

  /// Lets go of the range and of any writes that it has left, which fail. Calls `on_end` once no
  /// other thread can hand a write to the pool.
  void withdraw(std::function<void()> on_end);

  /// Whether it has retired and handed everything that it could to the pool.
  bool is_finished() const;

  // These are for any thread.

  /// Takes the turn and returns the slice, if a write could start at once. `write_in_turn` must
  /// then follow.
  std::shared_ptr<slice> try_take_turn();

  /// Does that one write, and leaves any others to the actor.
  void write_in_turn(const std::shared_ptr<slice>& rows, std::shared_ptr<write_job> job,
                     const fault_hook& on_work);

 private:
  enum class turn : std::uint8_t {
    free,
    taken,
    awaits_resume,  ///< It is the actor's as soon as that is resumed.
  };

  /// Who has the turn.
  enum class holder : std::uint8_t { actor, caller, worker };

  void take_turn_if(turn expected, std::unique_lock<std::mutex> lock);
  void work(holder who, const std::shared_ptr<slice>& rows, std::shared_ptr<write_job> job);
  void write(slice& rows, const std::shared_ptr<write_job>& job);
  void give_way(const slice& rows, const std::shared_ptr<write_job>& job);
  void end_loan(std::unique_lock<std::mutex> lock, bool wakes_actor);
  void work_outside_actor(const auto& part);

  /// Gives the turn up if it returns null.
  std::shared_ptr<write_job> next_job(holder who);

  executor& workers_;
  const diverter divert_;

  mutable std::mutex mutex_;
  turn turn_ = turn::free;
  std::shared_ptr<slice> rows_;
  std::function<void()> request_resume_;
  std::list<std::shared_ptr<write_job>> backlog_;
  std::exception_ptr thrown_;
  bool is_retiring_ = false;
  bool is_lent_ = false;  ///< A caller or a worker is using the slice.
  std::function<void()> on_end_;
};

}  // namespace tablecast
