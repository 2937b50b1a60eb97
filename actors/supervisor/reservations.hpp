#pragma once

#include <tablecast/result.hpp>

#include "range.hpp"

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

namespace tablecast {

/// Keeps changes of layout that concern the same keys from running at the same time. They take
/// their turns in order of arrival. Thread-safe.
class reservations {
  struct entry {
    region keys;
    std::uint64_t number = 0;
    error cancellation{};
  };

 public:
  /// The right to change a region's layout, until it is destroyed.
  class reservation {
   public:
    reservation(reservations& issuer, std::list<entry>::iterator place)
        : issuer_(issuer), place_(place) {}
    ~reservation();

    reservation(const reservation&) = delete;
    reservation& operator=(const reservation&) = delete;

    /// Throws if the work has been cancelled.
    void check_wanted() const;

   private:
    reservations& issuer_;
    std::list<entry>::iterator place_;
  };

  using handle = std::unique_ptr<reservation>;

  /// Waits its turn. With `cancel_others`, those ahead of it get that error from `check_wanted`.
  handle reserve(const region& keys, const error& cancel_others = {});

  /// Null rather than wait.
  handle try_reserve(const region& keys);

  /// Waits until the work that is now under way or waiting in the region has ended.
  void wait_for_earlier(const region& keys);

  /// Cancels all work, now and to come. A call that is waiting, or would have to, throws.
  void close();

 private:
  void wait_until_free(const region& keys, std::uint64_t before);
  bool is_free(const region& keys, std::uint64_t before) const;

  std::mutex mutex_;
  std::condition_variable released_;
  std::list<entry> entries_;
  std::uint64_t next_number_ = 0;
  error closure_;
};

}  // namespace tablecast
