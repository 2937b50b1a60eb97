#pragma once

#include "rows/hosted_range.hpp"
#include "rows/slice_request.hpp"
#include "rows/unindexed_keys.hpp"

#include <functional>

namespace tablecast {

class write_draft;

/// A range's rows, with the rules for changing them. It is the range's only writer, and is not
/// thread-safe. It never waits for a sync: each write is checked against the writes still in
/// flight as well as the disk, and then handed to the pool.
class slice {
 public:
  /// Called once: before `write` returns, or later on the commit thread.
  using completion = std::function<void(result<etag>)>;

  explicit slice(hosted_range range) : range_(std::move(range)) {}

  /// Whether the write must wait for a transaction, or for an earlier write that is doing so. Ask
  /// before the first `look_up`.
  bool meets_lock(const slice_write& work) const;

  /// For a user's write that is to go on as a transaction. Until the result is destroyed, the later
  /// ones to its partition meet a lock.
  key_locks::handle request_turn(const slice_write& work) const;

  /// Reads what the write depends on. Returns false if the write needs more than `tier`, and must
  /// then be called again with `read_tier::any`.
  bool look_up(slice_write& work, read_tier tier) const;

  /// Follows `look_up`, with no other write between. Applies all the rows or none. They share one
  /// Timestamp.
  ///
  /// If a user's write gains a key of a unique index that is not local, this returns false and does
  /// not call `done`. It leaves the request as it was, and fills in `unique_changes`.
  [[nodiscard]] bool write(slice_write& work, completion done);

  /// Refuses the staged commits that transactions have yet to submit.
  void seal() const { range_.home->commits().seal(*range_.generation); }

  shard_ref shard() const { return range_.span().shard; }

  /// Whether to hold further writes back until `when_drained` calls.
  bool is_congested() const { return range_.home->commits().is_congested(*range_.generation); }

  /// Calls, on the commit thread, once all that is in flight now has ended.
  void when_drained(std::function<void()> notify);

 private:
  struct stamped_write;

  error refusal_of(const slice_write& work) const;
  stamped_write take_stamp(const slice_write& work) const;
  void hand_over(slice_write& work, write_draft draft, stamped_write stamped, completion done);
  void store_intent(slice_write& work, write_draft draft, stamped_write stamped, completion done);

  /// Returns whether there is such a request, and its `write_id` has decided its outcome.
  bool settle_by_earlier_try(const write_request* request, std::uint64_t basis,
                             const completion& done);
  void answer_after_queue(result<etag> answer, std::uint64_t basis, completion done);

  hosted_range range_;
  unindexed_keys unindexed_;
};

}  // namespace tablecast
