#pragma once

#include <tablecast/value.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// What a store knows of time, and the rules by which that changes. A default `datetime` means
/// "never". "The clock" in docs/architecture.md gives the reasons.
struct clock_state {
  /// A smaller difference between two clocks is no jump.
  static constexpr std::chrono::minutes tolerance{1};

  /// No clock that is believed is this far ahead of another.
  static constexpr std::chrono::hours far_ahead{1};

  /// A store is rarely closed for longer, so a larger leap is most likely a fault.
  static constexpr std::chrono::years pause_max{1};

  struct step_back {
    datetime from;
    datetime to;
  };

  /// The Timestamps that a clock gave while it was behind.
  struct slow_period {
    datetime first;
    datetime last;
    datetime corrected_at;
  };

  /// How long a leap of this size must last before anything is deleted by it.
  static ticks probation(ticks leap);

  /// Takes a reading that the monotonic clock does not account for: the first after opening, or one
  /// after a step.
  void jump_to(datetime wall, bool is_opening);

  /// Takes any other reading.
  void advance_to(datetime wall);

  /// One that has never been given out, and is as near to `time` as that allows.
  datetime take_timestamp();

  /// Takes in what another pool of this store has stored.
  void restore(const clock_state& stored);

  /// Makes later positions exceed the other's, and later Timestamps differ from the other's.
  void exclude(const clock_state& other);

  /// Whether `stored` says all that this does about what has been given out.
  bool is_covered_by(const clock_state& stored) const;

  /// A copy that also covers what the next second gives out.
  clock_state with_margin() const;

  /// The latest time that does not rest on a leap which is still on probation.
  datetime confirmed_time() const { return time < probation_ends ? before_leap : time; }

  /// The time from which a Timestamp's age counts. One that a wrong clock gave counts as the time
  /// at which that clock was corrected.
  datetime corrected(datetime timestamp, datetime now) const;

  std::string encode() const;
  static clock_state decode(std::string_view stored);

  /// The last position that was given out. Positions only rise, and follow `time + offset`.
  datetime position;
  ticks offset{};

  /// The last reading.
  datetime time;

  /// For each remainder of a Timestamp's ticks, the last one that was given out.
  std::array<datetime, 16> last_timestamps{};

  /// Format 1 used every remainder, up to this time.
  datetime format_1_end;

  /// Rises with each jump, so that the latest of several stored states is known.
  std::uint64_t revision = 0;

  /// Until `probation_ends`, deletions go by the last time before the leap.
  datetime before_leap;
  datetime probation_ends;

  /// Those that a leap may yet undo, oldest first.
  std::vector<step_back> steps_back;
  std::vector<slow_period> slow_periods;

  /// Whether the clock has gone back far past a confirmed time, and no other node has agreed since.
  bool has_gone_back = false;

  /// When a Timestamp had to be far ahead, since every series was.
  datetime last_forced_ahead;

  /// When the clock was last found to have been wrong.
  datetime corrected_at;

 private:
  void go_back_to(datetime wall);
  void leap_to(datetime wall, bool is_opening);
  void undo_steps_back(datetime wall);
  void raise_last_stamps(const clock_state& other);
  std::size_t best_remainder() const;
};

}  // namespace tablecast
