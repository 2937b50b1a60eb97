#include "pool/clock_state.hpp"

#include "wire.hpp"

#include <algorithm>
#include <functional>

namespace tablecast {
namespace {

void append_and_keep_latest(auto& events, const auto& latest) {
  constexpr std::size_t events_max = 16;
  if (events.size() == events_max) events.erase(events.begin());
  events.push_back(latest);
}

}  // namespace

void serialize(auto& archive, clock_state::step_back& step) { archive(step.from, step.to); }

void serialize(auto& archive, clock_state::slow_period& period) {
  archive(period.first, period.last, period.corrected_at);
}

template <>
inline constexpr std::uint8_t encoding_version<clock_state> = 2;

void serialize(auto& archive, clock_state& state) {
  archive(state.position);
  if (!has_version(archive, 2)) {
    state.time = state.format_1_end = state.position;
    return;
  }
  ticks::rep offset = state.offset.count();
  archive(offset, state.time);
  if constexpr (std::same_as<decltype(archive), reader&>) state.offset = ticks(offset);
  for (datetime& each : state.last_timestamps) archive(each);
  archive(state.format_1_end, state.revision, state.before_leap, state.probation_ends,
          state.steps_back, state.slow_periods, state.has_gone_back, state.last_forced_ahead,
          state.corrected_at);
}

ticks clock_state::probation(ticks leap) {
  return std::min<ticks>(leap / 24, std::chrono::days(1));
}

void clock_state::jump_to(datetime wall, bool is_opening) {
  if (wall < time - tolerance) {
    go_back_to(wall);
  } else if (wall > time + tolerance && time != datetime()) {
    leap_to(wall, is_opening);
  }
  advance_to(wall);
}

void clock_state::go_back_to(datetime wall) {
  ++revision;
  has_gone_back = has_gone_back || wall < confirmed_time() - far_ahead;
  // A step back may undo only a part of a leap.
  const bool is_still_ahead = time < probation_ends && wall > before_leap;
  probation_ends = is_still_ahead ? wall + probation(wall - before_leap) : datetime();
  append_and_keep_latest(steps_back, step_back{time, wall});
  time = corrected_at = wall;
}

// A clock with a dead battery goes back at each boot, and one leap undoes all those steps.
void clock_state::undo_steps_back(datetime wall) {
  datetime first = time;
  datetime last = time;
  for (; !steps_back.empty() && wall >= steps_back.back().from - tolerance; steps_back.pop_back()) {
    const step_back& step = steps_back.back();
    first = std::min(first, step.to);
    // A short pause after a clock has nearly caught up is no correction.
    if (last < step.from && wall - last > last - first) {
      append_and_keep_latest(slow_periods, slow_period{first, last + tolerance, wall});
      corrected_at = wall;
    }
    last = std::max(last, step.from);
  }
}

void clock_state::leap_to(datetime wall, bool is_opening) {
  ++revision;
  undo_steps_back(wall);
  const ticks leap = wall - time;
  // A probation can run out while the store is closed, but not by another fault of the clock.
  const bool may_be_a_pause = is_opening && leap <= pause_max;
  if ((may_be_a_pause ? wall : time) >= probation_ends) before_leap = time;
  probation_ends = std::max(probation_ends, wall + probation(leap));

  // Positions never return, so a clock that kept leaping by centuries would make them overflow.
  constexpr std::chrono::days position_leap_max(30);
  if (leap > position_leap_max) offset -= leap - position_leap_max;
}

void clock_state::advance_to(datetime wall) {
  time = std::max(time, wall);
  if (position <= time + offset + tolerance) return;
  // Positions go on at the pace of time from wherever they are, so that they still measure age.
  ++revision;
  offset = position - time;
  corrected_at = time;
}

// The one that has come furthest without being ahead keeps Timestamps rising, and spares the others
// for later steps back.
std::size_t clock_state::best_remainder() const {
  const auto is_better = [limit = time + tolerance](datetime a, datetime b) {
    return a <= limit && b <= limit ? a > b : a < b;
  };
  return std::ranges::min_element(last_timestamps, is_better) - last_timestamps.begin();
}

datetime clock_state::take_timestamp() {
  const std::size_t remainder = best_remainder();
  datetime next = std::max(time, last_timestamps[remainder]) + ticks(1);
  if (next > format_1_end - far_ahead) next = std::max(next, format_1_end + ticks(1));
  const auto count = static_cast<std::size_t>(next.time_since_epoch().count());
  next += ticks((remainder - count) % last_timestamps.size());
  last_timestamps[remainder] = next;
  if (next > time + far_ahead) last_forced_ahead = time;
  time = next <= time + tolerance ? next : time + ticks(1);
  return next;
}

datetime clock_state::corrected(datetime timestamp, datetime now) const {
  if (timestamp > now + far_ahead)
    return corrected_at == datetime() ? timestamp : std::max(corrected_at, last_forced_ahead);
  // A correction that now lies in the future was itself a fault of the clock.
  const auto holds_it = [&](const slow_period& each) {
    return each.first <= timestamp && timestamp <= each.last &&
           each.corrected_at <= now + tolerance;
  };
  const auto found = std::find_if(slow_periods.rbegin(), slow_periods.rend(), holds_it);
  return found == slow_periods.rend() ? timestamp : found->corrected_at;
}

void clock_state::raise_last_stamps(const clock_state& other) {
  position = std::max(position, other.position);
  format_1_end = std::max(format_1_end, other.format_1_end);
  std::ranges::transform(last_timestamps, other.last_timestamps, last_timestamps.begin(),
                         std::ranges::max);
}

void clock_state::restore(const clock_state& stored) {
  if (std::tie(stored.revision, stored.time) <= std::tie(revision, time))
    return raise_last_stamps(stored);
  raise_last_stamps(std::exchange(*this, stored));
}

void clock_state::exclude(const clock_state& other) {
  const auto is_no_surprise = [&](datetime theirs, datetime ours) {
    return theirs <= std::max(ours, time + far_ahead);
  };
  if (!std::ranges::equal(other.last_timestamps, last_timestamps, is_no_surprise) ||
      !is_no_surprise(other.format_1_end, format_1_end)) {
    ++revision;
    corrected_at = time;
  }
  raise_last_stamps(other);
}

bool clock_state::is_covered_by(const clock_state& stored) const {
  return position <= stored.position && format_1_end <= stored.format_1_end &&
         std::ranges::equal(last_timestamps, stored.last_timestamps, std::less_equal());
}

clock_state clock_state::with_margin() const {
  using namespace std::chrono_literals;
  clock_state ahead = *this;
  ahead.position += 1s;
  datetime& last = ahead.last_timestamps[best_remainder()];
  last = std::max(last + 10ms, time + 1s);
  return ahead;
}

std::string clock_state::encode() const { return tablecast::encode(*this); }

clock_state clock_state::decode(std::string_view stored) {
  return tablecast::decode<clock_state>(stored);
}

}  // namespace tablecast
