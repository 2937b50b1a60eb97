#include "call_meter.hpp"

#include <algorithm>
#include <bit>

namespace tablecast::detail {

void call_meter::record(call_kind kind, std::chrono::nanoseconds taken, errc outcome) {
  if (outcome == errc::moved) return;  // Another node will count it.
  counters& counted = by_kind_[static_cast<std::size_t>(kind)];
  const auto nanoseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(taken.count(), 1));
  const std::size_t bucket = std::bit_width((nanoseconds - 1) / 1000);
  latencies& times = counted.times.local();
  ++times.calls[std::min(bucket, buckets - 1)];
  times.nanoseconds += nanoseconds;
  if (outcome != errc::ok) ++counted.failures[static_cast<std::size_t>(outcome)];
}

std::vector<call_metrics> call_meter::report() const {
  std::vector<call_metrics> all;
  for (const char* name : {"write", "get", "query", "change"}) {  // As in `call_kind`.
    const counters& counted = by_kind_[all.size()];
    call_metrics& shown = all.emplace_back();
    shown.kind = name;
    counted.times.for_each([&](const latencies& each) {
      shown.total_time += std::chrono::nanoseconds(each.nanoseconds);
    });
    for (std::size_t i = 0; i < buckets; ++i) {
      counted.times.for_each([&](const latencies& each) { shown.calls += each.calls[i]; });
      if (i + 1 < buckets)
        shown.latencies.push_back({std::chrono::microseconds(1 << i), shown.calls});
    }
    for (std::size_t code = 0; code < counted.failures.size(); ++code) {
      if (const std::uint64_t count = counted.failures[code])
        shown.failures[static_cast<errc>(code)] = count;
    }
  }
  return all;
}

}  // namespace tablecast::detail
