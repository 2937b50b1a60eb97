#include "membership/clock_check.hpp"

#include "datetime.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {
namespace {

bool agree(datetime a, datetime b) { return abs(a - b) <= clock_skew_max; }

/// Returns a report that shows `own` to be wrong, or null. The larger group is right. Of two equal
/// ones, that which is ahead is wrong, unless the other has seen its clock go back.
const clock_report* find_better(const clock_report& own, const std::vector<clock_report>& others) {
  const auto support = [&](const clock_report& one) {
    return std::ranges::count_if(others, [&](auto& each) { return agree(each.time, one.time); });
  };
  const auto is_better = [&](const clock_report& other) {
    if (agree(other.time, own.time)) return false;
    if (support(other) != support(own) + 1) return support(other) > support(own);
    return other.time < own.time ? !other.has_gone_back : own.has_gone_back;
  };
  const auto found = std::ranges::find_if(others, is_better);
  return found == others.end() ? nullptr : &*found;
}

/// Whether the nodes go by different times, and this one's leap leads to what most wall clocks
/// read. Others may be ignoring the same correction, and together they would outvote a node that is
/// right.
bool is_leap_a_correction(const clock_report& own, const std::vector<clock_report>& others) {
  const auto has_own_time = [&](const clock_report& each) { return agree(each.time, own.time); };
  const auto confirms = [&](const clock_report& each) {
    return agree(each.wall_time, own.wall_time);
  };
  return !std::ranges::all_of(others, has_own_time) &&
         2 * (std::ranges::count_if(others, confirms) + 1) > std::ssize(others) + 1;
}

}  // namespace

clock_report report_on(stamp_clock& clock) {
  const datetime now = clock.now();
  return {now, clock.current_position(), clock.has_gone_back(),
          now + clock.ignored_leap().value_or(ticks())};
}

void compare_clocks(stamp_clock& clock, const std::string& node,
                    const std::vector<clock_report>& others) {
  if (others.empty()) return;
  if (clock.ignored_leap() && is_leap_a_correction(report_on(clock), others)) clock.accept_leap();
  const clock_report own = report_on(clock);
  const clock_report* better = find_better(own, others);
  if (better != nullptr) {
    return clock.set_fence(
        {errc::unavailable,
         fmt::format("the clock of node {} reads {}, but that of other nodes {}; correct it", node,
                     to_string(own.time), to_string(better->time))});
  }
  clock.set_fence({});
  // The supervisor reads a change's age from its position, so all nodes' must keep pace.
  for (const clock_report& each : others) {
    if (each.position > own.position + clock_state::tolerance) clock.skip_past(each.position);
  }
}

}  // namespace tablecast
