#include "host/load_sampler.hpp"

#include "reads/surveys.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tablecast {

survey load_sampler::take(time_point idle_until) {
  const time_point now = steady_now();
  std::map<range_span, size_estimate> sizes;
  survey seen = survey_own(
      context_, region::everything(), [&](const range_map::range_ptr& range, range_report& report) {
        report.load = range->meter->take(now, idle_until, rules_.interval / 2);
        const size_estimate& size =
            sizes.emplace_hint(sizes.end(), report.span, estimate_size(range, now))->second;
        report.stored_bytes = size.stored_bytes;
        report.middle_partition = size.middle_partition;

        if (!report.load ||
            report.load->operations_per_second <= static_cast<double>(rules_.split_rate))
          return;
        const range_reader rows(range);
        if (report.span.start.empty())
          report.first_partition = rows.edge_partition(direction::ascending);
        if (report.span.end == end_of_keys)
          report.last_partition = rows.edge_partition(direction::descending);
      });
  sizes_ = std::move(sizes);
  return seen;
}

load_sampler::size_estimate load_sampler::estimate_size(const range_map::range_ptr& range,
                                                        time_point now) {
  const std::uint64_t written = range->meter->totals().written_bytes;
  if (const auto known = sizes_.find(range->span()); known != sizes_.end()) {
    const size_estimate& last = known->second;
    const std::uint64_t growth_max = std::min<std::uint64_t>(rules_.split_size / 16, 1 << 20);
    if (written - last.written_bytes <= growth_max && now - last.taken_at < std::chrono::minutes(1))
      return last;
  }
  size_estimate size{now, written, range->stored_bytes()};
  if (size.stored_bytes > rules_.split_size)
    size.middle_partition = range_reader(range).middle_partition();
  return size;
}

}  // namespace tablecast
