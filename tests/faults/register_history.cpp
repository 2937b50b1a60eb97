#include "faults/register_history.hpp"

#include "faults/breach.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace tablecast::testing {
namespace {

using kind = register_call::kind;

/// The writes that are known to have happened, since they were acknowledged or read.
using versions = std::map<datetime, const register_call*>;

versions versions_in(std::span<const register_call> history) {
  std::map<std::int32_t, const register_call*> writers;
  for (const register_call& each : history) {
    if (each.is == kind::write) writers[each.value] = &each;
  }
  versions made;
  std::map<std::int32_t, etag> by_value;
  for (const register_call& each : history) {
    if (each.outcome != errc::ok) continue;
    const register_call* writer = writers[each.value];
    demand(writer != nullptr && writer->began < each.ended, "{} was read, and not yet written",
           each.value);
    demand(writer->outcome == errc::ok || writer->outcome == errc::outcome_unknown,
           "{} was read, though its write was refused", each.value);
    demand(made.try_emplace(each.version.timestamp(), writer).first->second == writer,
           "the ETag of {} is another write's too", each.value);
    demand(by_value.try_emplace(each.value, each.version).first->second == each.version,
           "{} was written twice", each.value);
  }
  return made;
}

/// No call may see or make a version older than one that was seen before it began.
void demand_order_in_time(std::span<const register_call> history, const versions& made) {
  std::map<std::uint64_t, datetime> newest_by_end{{0, datetime::min()}};
  for (const register_call& each : history) {
    if (each.outcome == errc::ok) newest_by_end[each.ended] = each.version.timestamp();
  }
  datetime newest = datetime::min();
  for (auto& [end, seen] : newest_by_end) newest = seen = std::max(newest, seen);
  const auto newest_before = [&](const register_call& call) {
    return std::prev(newest_by_end.upper_bound(call.began))->second;
  };
  for (const register_call& each : history) {
    if (each.is == kind::write || each.outcome != errc::ok) continue;
    demand(each.version.timestamp() >= newest_before(each), "a stale read returned {}", each.value);
  }
  for (const auto& [stamp, writer] : made)
    demand(stamp > newest_before(*writer), "the write of {} went back in time", writer->value);
}

void demand_conditions_held(std::span<const register_call> history, const versions& made) {
  datetime previous = datetime::min();
  for (const auto& [stamp, writer] : made) {
    demand(writer->expected.is_any() || writer->expected.timestamp() == previous,
           "{} replaced a version that it did not expect", writer->value);
    previous = stamp;
  }

  // A write that nobody read may still be what a condition met.
  std::uint64_t first_in_doubt = UINT64_MAX;
  for (const register_call& each : history) {
    if (each.is == kind::write && each.outcome == errc::outcome_unknown)
      first_in_doubt = std::min(first_in_doubt, each.began);
  }
  for (const register_call& each : history) {
    if (each.outcome != errc::etag_mismatch || first_in_doubt < each.ended) continue;
    const auto next = made.upper_bound(each.expected.timestamp());
    demand(next != made.end() && next->second->began < each.ended,
           "the write of {} was refused, though its ETag was current", each.value);
  }
}

}  // namespace

void demand_linearizable(std::span<const register_call> history) {
  const versions made = versions_in(history);
  demand_order_in_time(history, made);
  demand_conditions_held(history, made);
}

}  // namespace tablecast::testing
