#pragma once

#include <tablecast/value.hpp>

#include <algorithm>
#include <atomic>
#include <functional>

namespace tablecast {

/// Gives out Timestamps that follow the wall clock but always rise. Thread-safe.
class stamp_clock {
 public:
  using source = std::function<datetime()>;

  static datetime system_time() { return floor<ticks>(std::chrono::system_clock::now()); }

  explicit stamp_clock(source wall_time = system_time) : wall_time_(std::move(wall_time)) {}

  datetime next() { return raise(wall_time_(), ticks(1)); }

  /// Makes all later stamps exceed `used`.
  void skip_past(datetime used) { raise(used, ticks(0)); }

  /// The time for expiry, which never goes back.
  datetime now() { return raise(wall_time_(), ticks(0)); }

  datetime last() const { return last_; }
  datetime wall_time() const { return wall_time_(); }

 private:
  datetime raise(datetime at_least, ticks step) {
    datetime seen = last_;
    while (true) {
      const datetime raised = std::max(at_least, seen + step);
      if (last_.compare_exchange_weak(seen, raised)) return raised;
    }
  }

  source wall_time_;
  std::atomic<datetime> last_{};
};

}  // namespace tablecast
