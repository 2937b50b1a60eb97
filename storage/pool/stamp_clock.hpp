#pragma once

#include <tablecast/result.hpp>

#include "pool/clock_state.hpp"

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

namespace tablecast {

struct clock_reading {
  datetime wall;
  ticks monotonic{};  ///< It goes on while the machine sleeps.
};

/// What the clock gives one write.
struct write_stamp {
  datetime position;   ///< Its place in the change log. Positions only rise.
  datetime timestamp;  ///< Its Timestamp and ETag. These never repeat, but can go back.
  datetime time;       ///< When it is judged.
  datetime confirmed_time;
};

/// A node's clock. It follows the wall clock back at once, and ignores a leap ahead for a while
/// unless the monotonic clock has made it too. Thread-safe.
class stamp_clock {
 public:
  using source = std::function<clock_reading()>;

  static datetime system_time() { return floor<ticks>(std::chrono::system_clock::now()); }
  static clock_reading read_system_clocks();

  explicit stamp_clock(source read = read_system_clocks) : read_(std::move(read)) {}

  write_stamp next_stamp();

  // Positions.

  datetime next_position();
  datetime last_position() const;

  /// Makes all later positions exceed `used`.
  void skip_past(datetime used);

  /// The position that a write would get now.
  datetime current_position();

  /// Roughly when a position was given out.
  datetime time_of(datetime position) const;

  /// A position that was given out at least this long ago, whatever the clock has done since.
  datetime position_older_than(ticks age);

  // Time.

  /// The time for expiry. It goes back only if the wall clock does, by more than the tolerance.
  datetime now();

  /// The time for deleting. It is behind `now` while a leap is on probation.
  datetime confirmed_time();

  /// Keeps `now` from being before a time that was read earlier or elsewhere, and returns that
  /// time. If it is ahead by more than the tolerance, a wrong clock gave it, and `now` is returned.
  datetime catch_up_with(datetime time);

  /// See `clock_state::corrected`.
  datetime corrected(datetime timestamp, datetime now) const;

  /// By how much the wall clock has leapt ahead of `now`, if that leap is being ignored.
  std::optional<ticks> ignored_leap();

  // In a cluster.

  /// Ends the wait for the leap that is being ignored, since other nodes agree with it.
  void accept_leap();

  /// See `clock_state::has_gone_back`. `set_fence({})` resets it.
  bool has_gone_back() const;

  /// Unless it is `errc::ok`, the node refuses whatever depends on the time.
  error fence() const;
  void set_fence(error reason);

  // Storing.

  clock_state state() const;
  void restore(const clock_state& stored);
  void exclude(const clock_state& other);

  /// False while the store has only been read, so that there is nothing to store.
  bool has_given_stamps() const { return has_given_stamps_; }

 private:
  struct leap {
    datetime origin;
    ticks began{};
  };

  /// Reads the clocks into the state, and returns with the mutex held.
  std::unique_lock<std::mutex> read_and_lock();
  void take_step(const clock_reading& reading);
  datetime take_position();

  const source read_;
  std::atomic<bool> has_given_stamps_ = false;
  std::atomic<bool> is_fenced_ = false;

  /// The end of the latest slow period. It lets `corrected` pass most Timestamps without the mutex.
  std::atomic<datetime> behind_until_{};

  mutable std::mutex mutex_;
  clock_state state_;

  /// The wall time at which the monotonic clock read zero. Only a step of the wall clock moves it.
  std::optional<datetime> origin_;
  std::optional<leap> ignored_;
  error fence_;
};

}  // namespace tablecast
