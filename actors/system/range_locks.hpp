#pragma once

#include "future.hpp"
#include "pool/range.hpp"

#include <cstdint>
#include <list>
#include <memory>
#include <stop_token>

namespace tablecast {

/// Has an actor's coroutines that concern the same keys take turns, in order of arrival. It blocks
/// no thread, and is for one actor alone.
class range_locks {
  struct entry {
    region keys;
    std::uint64_t number = 0;
    error cancellation{};
    std::stop_source cancelled{};
  };

 public:
  /// The turn lasts until this is destroyed.
  class lock {
   public:
    lock(range_locks& issuer, const region& keys);
    ~lock();
    lock(const lock&) = delete;
    lock& operator=(const lock&) = delete;

    /// Requests a stop once somebody has asked the holder to give way.
    std::stop_token cancellation() const { return place_->cancelled.get_token(); }

    /// Throws that one's reason.
    void check_wanted() const { result<void>(place_->cancellation).value(); }

   private:
    friend class range_locks;
    range_locks& issuer_;
    std::list<entry>::iterator place_;
  };
  using handle = std::shared_ptr<lock>;

  /// With `cancel_others`, those ahead of it are asked to give way, for that reason.
  future<handle> acquire(region keys = region::everything(), error cancel_others = error());

  /// Null rather than wait.
  handle try_acquire(const region& keys);

  /// Ends once the turns that are now under way or awaited in the region have.
  future<void> wait_for_earlier(region keys);

  /// Asks every holder to give way, and fails every wait, now and to come, with `errc::closed`.
  void close();
  future<void> wait_until_unused();

 private:
  void cancel(const region& keys, const error& reason);
  future<void> wait_until_free(region keys, std::uint64_t before);
  bool is_free(const region& keys, std::uint64_t before) const;

  std::list<entry> entries_;
  std::uint64_t next_number_ = 0;
  notifier released_;
  bool is_closed_ = false;
};

}  // namespace tablecast
