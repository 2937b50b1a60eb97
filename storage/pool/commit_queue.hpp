#pragma once

#include <tablecast/result.hpp>

#include "platform.hpp"
#include "rocks/database.hpp"
#include "spin_wait.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

namespace tablecast {

/// One owner's right to serve a range. Once it has ended, the commit queue refuses its writes, and
/// a read that finds it ended must be done again.
class generation {
 public:
  bool has_ended() const { return ended_; }

 private:
  friend class commit_queue;

  std::atomic<bool> ended_ = false;
  bool is_sealed_ = false;
  std::atomic<std::size_t> queued_bytes_ = 0;
};

enum class sync_need : std::uint8_t {
  as_configured,
  none,
  always,
  all_before,  ///< Syncs whatever was written earlier without a sync.
};

struct commit {
  /// May be empty, to learn when everything submitted earlier has ended.
  effects changes;

  /// Null for the store's own commits, which are not conditional and always sync.
  std::shared_ptr<generation> owner;

  /// `commit_queue::failures()` from before the owner read what it built the changes on.
  std::uint64_t basis = 0;

  /// Called once, usually on the commit thread, so it must be quick and must not block.
  std::function<void(const error&)> done;

  sync_need sync = sync_need::as_configured;

  /// For a commit that needs no sync, and shares rows only with others of its kind. It then goes
  /// ahead of the commits that wait for one. It never passes one of the store's own, which may be a
  /// barrier or erase any row.
  bool may_overtake = false;

  /// For a transaction that spans ranges, the owners of the others.
  std::vector<std::shared_ptr<generation>> other_owners{};
};

/// The one path by which a pool changes. A single thread joins all the commits that are waiting
/// into one batch with one sync, in the order of their submission, but for those that may overtake.
/// Thread-safe.
class commit_queue {
 public:
  /// Writes a group atomically, or throws. Called with no commits, it tests the disk.
  using group_writer = std::function<void(std::span<const commit>)>;

  /// If `gathers`, a write costs so much that a group is worth a short wait for more commits.
  commit_queue(group_writer write, std::size_t queued_bytes_max, bool gathers = false);

  ~commit_queue() { stop(); }

  /// Finishes all that was submitted. Nothing may be submitted afterwards.
  void stop();

  void submit(commit submitted);

  /// The same, but a refusal is returned, and the commit is then left as it was.
  error try_submit(commit& submitted);

  /// Does the lookups of the rows that owners' queued commits change, and returns whether there
  /// were any. The database is up to date for the others.
  bool find_queued(std::span<database::row_lookup> lookups) const;

  /// The keys and records of the rows in the interval that queued commits store.
  std::vector<std::pair<std::string, std::string>> queued_in(const key_interval& keys) const;

  /// Rises with each failed write. What was read before a rise may never reach the disk.
  std::uint64_t failures() const { return failures_; }

  std::size_t queued_bytes() const { return queued_bytes_; }

  /// Why the last group could not be written, if it could not.
  error last_failure() const;

  /// Whether the owner should let its commits drain before it prepares more.
  bool is_congested(const generation& owner) const;

  /// Commits that were already submitted still go through.
  void end(generation& owner);

  /// Refuses the owner's later commits, and lets reads go on. A transaction may still be holding
  /// one that the range's actor made before it ended.
  void seal(generation& owner);

  /// As `end` for all owners, present and future, whose commits are then refused for this reason.
  void close(const error& reason);
  error closure() const;

 private:
  void run();
  void gather(time_point::duration write_time);
  std::vector<commit> take_group();
  std::vector<commit> take_overtakers();
  error write_group(std::span<const commit> group);
  void finish(std::vector<commit>& group, const error& outcome);
  void forget(const commit& ended);
  error refusal_of(const commit& submitted) const;

  const group_writer write_;
  const std::size_t queued_bytes_max_;
  const bool gathers_;
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::atomic<std::uint64_t> failures_ = 0;

  mutable std::mutex mutex_;
  condition wake_;
  spin_wait for_next_write_{std::chrono::microseconds(60)};
  std::deque<commit> waiting_;
  boost::unordered_flat_map<std::string_view, const effects::change*> queued_rows_;
  error last_failure_;
  error closure_;
  std::size_t awaited_ = 0;  ///< How many commits `gather` is waiting for.
  bool has_been_overtaken_ = false;
  bool stopping_ = false;

  thread thread_;
};

}  // namespace tablecast
