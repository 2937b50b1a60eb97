#include "reads/report_service.hpp"

#include "reads/pool_inspection.hpp"
#include "reads/replica_service.hpp"
#include "reads/surveys.hpp"

namespace tablecast {

future<std::uint64_t> report_service::handle(measure_keys asked) {
  return context_.workers.run_blocking([this, asked] {
    std::uint64_t bytes = 0;
    for (const pool_ptr& each : context_.map.pools())
      bytes += each->data().stored_bytes(asked.in, asked.keys);
    return bytes;
  });
}

future<survey> report_service::handle(describe_layout asked) {
  return context_.workers.run_blocking([this, asked] {
    return survey_own(context_, asked.keys,
                      [](const range_map::range_ptr& range, range_report& report) {
                        report.stored_bytes = range->stored_bytes();
                        report.totals = range->meter->totals();
                      });
  });
}

future<statistics_by_table> report_service::handle(count_entities /*asked*/) {
  return context_.workers.run_blocking([this] { return counter_.count(*context_.map.current()); });
}

future<inspect_pools::reply> report_service::handle(inspect_pools asked) {
  return context_.workers.run_blocking([this, asked] {
    inspect_pools::reply found =
        inspect_own_pools(context_.map, records_, asked.reads_everything, closing_);
    if (asked.reads_everything)
      std::ranges::move(compare_replicas(context_, closing_), std::back_inserter(found.faults));
    return found;
  });
}

}  // namespace tablecast
