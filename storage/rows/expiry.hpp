#pragma once

#include <tablecast/feed.hpp>

#include "platform.hpp"
#include "pool/key_locks.hpp"
#include "pool/range.hpp"
#include "pool/stamp_clock.hpp"
#include "record.hpp"

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

namespace tablecast {

/// A rule that has been replaced. What it had expired by then stays expired.
struct ended_rule {
  expiry_rule rule;
  datetime ended_at;

  bool operator==(const ended_rule&) const = default;
};

struct expiry_policy {
  expiry_rule rule{};

  /// Kept until the entities that it expired have been deleted.
  std::optional<ended_rule> previous{};

  bool is_set() const { return rule.is_set() || previous; }

  bool operator==(const expiry_policy&) const = default;
};

/// Judges entities at one time, so that those of a transaction expire together. By default nothing
/// has expired.
struct expiry_cutoff {
  std::shared_ptr<const expiry_policy> policy{};
  datetime now{};
  const stamp_clock* clock = nullptr;  ///< Set whenever the policy is.

  /// `datetime::max()` if the entity never expires.
  datetime expires_at(const record& body) const;

  bool has_expired(const record& body) const { return policy && expires_at(body) <= now; }
};

/// Puts one table's reads, writes, expiries and changes of rule on this node in one order.
/// Thread-safe.
///
/// A write is judged when it begins, and is seen only after its sync. If it found an entity alive,
/// no read may find that entity expired in between. Such a read waits for the write.
class table_expiry {
  struct write_in_flight {
    pool_id home = 0;
    datetime stamp;

    /// The earliest expiry of the entities that it found alive. Until it has looked, any may be
    /// due.
    datetime first_expiry = datetime::min();
  };

 public:
  /// One write, from before it looks at any row until it has ended. Not thread-safe.
  class write {
   public:
    /// Calls `take_stamp` for the time at which the write is judged.
    write(std::shared_ptr<table_expiry> table, pool_id home,
          const std::function<write_stamp()>& take_stamp);
    ~write();

    write(const write&) = delete;
    write& operator=(const write&) = delete;

    /// For each row that the write replaces or depends on. Throws `errc::in_use` if the row has
    /// expired only by a leap of the clock that is too doubtful to delete it for.
    bool has_expired(const record& body);

    /// From now on, `has_expired` doubts every leap that is on probation. By default it doubts only
    /// one that is larger than `clock_state::pause_max`.
    void require_confirmed_time() { deletable_until_ = confirmed_time_; }

    /// Call after the last `has_expired`, and before the write can be seen.
    void finish_checks();

   private:
    const std::shared_ptr<table_expiry> table_;
    std::list<write_in_flight>::iterator entry_;
    expiry_cutoff cutoff_;
    datetime confirmed_time_;
    datetime deletable_until_;
    datetime first_expiry_ = datetime::max();
    datetime last_expired_ = datetime::min();
  };

  table_expiry(expiry_policy policy, stamp_clock& clock);

  /// Never waits. What it finds alive is alive, but what it finds expired may be being renewed.
  expiry_cutoff cutoff_now() const;

  /// For rows that are read after this returns: from the pool `home`, or from any if that is empty.
  expiry_cutoff cutoff_for_read(std::optional<pool_id> home, const wait_check& check_wanted) const;

  /// Waits for the writes in flight that may renew an entity which has expired by now.
  void wait_for_renewals() const;

  /// False if a snapshot that has just been taken may show what came after the cutoff.
  bool is_still_valid(const expiry_cutoff& cutoff) const;

  /// Stops the rule from expiring any more, until `adopt` gives the next or the same one again.
  /// There must be no previous rule.
  ended_rule end_rule();

  void adopt(expiry_policy next);

 private:
  datetime read_time() const;
  expiry_cutoff await_renewals(std::optional<pool_id> home, const wait_check& check_wanted) const;

  stamp_clock& clock_;
  std::atomic<bool> is_set_;
  mutable std::mutex mutex_;
  mutable condition writes_changed_;
  std::shared_ptr<const expiry_policy> policy_;
  mutable datetime changed_at_ = datetime::min();
  std::list<write_in_flight> writes_;

  /// The latest expiry that a write has found to have passed.
  mutable datetime last_expired_ = datetime::min();
};

}  // namespace tablecast
