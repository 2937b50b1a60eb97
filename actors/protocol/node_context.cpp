#include "protocol/node_context.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

namespace tablecast {

future<void> node_context::report(event happened) const {
  log.write({happened.kind == event_kind::failure ? log_level::warning : log_level::info,
             std::string(to_string(happened.kind)),
             happened.action,
             {{"table", happened.table}, {"reason", happened.reason}}});
  const future<void> recorded =
      nodes.ask<record_event>(nodes.cluster().supervisor().node, std::move(happened));
  co_await recorded.ready_by(steady_now() + std::chrono::milliseconds(500));
  log.watch("tell the supervisor of an event", recorded);
}

future<void> node_context::report_failure(table_id table, std::string action,
                                          const error& failure) const {
  if (!is_worth_reporting(failure)) return ready_future();
  const auto found = map.find_table(table);
  return report(
      {0, {}, event_kind::failure, found ? found->name : "", std::move(action), failure.message()});
}

// The position is taken while the ranges stand still, so it is after each arrival that the
// descriptor shows and before each departure that it does not.
std::shared_ptr<const node_descriptor> node_context::describe_node() const {
  while (true) {
    const auto routes = map.current();
    auto known = nodes.cluster().descriptor_of(nodes.name());
    if (!known || known->ranges_version == routes->ranges_version) return known;
    // An old copy of the node must not draw callers to itself.
    if (nodes.membership()->refusal) return known;

    clock.skip_past(known->as_of);
    node_descriptor own{
        known->name, known->address, clock.next_position(), {}, routes->ranges_version};
    if (map.current()->ranges_version != routes->ranges_version) continue;
    for (const auto& range : routes->ranges.in(region::everything()))
      own.ranges.push_back({range->descriptor, range->home->id()});
    nodes.cluster().learn(std::vector{std::move(own)});
  }
}

bool is_worth_reporting(const error& outcome) {
  const std::array harmless = {errc::ok, errc::closed, errc::table_not_found, errc::not_found,
                               errc::moved};
  return std::ranges::count(harmless, outcome.code()) == 0;
}

std::string describe(const table_record& table, const range_span& span) {
  std::string shard = fmt::format("shard {}", span.shard.shard);
  if (table.shards > 1 && span.is_whole_shard()) return shard;
  return fmt::format("{}[{}, {})", table.shards > 1 ? shard + " " : "",
                     span.start.empty() ? "start" : excerpt(span.start),
                     span.end == end_of_keys ? "end" : excerpt(span.end));
}

}  // namespace tablecast
