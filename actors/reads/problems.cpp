#include "reads/problems.hpp"

#include "reads/replica_reports.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace tablecast {

std::vector<problem> find_problems(const node_context& context) {
  std::vector<problem> found;
  for (const pool_ptr& each : context.map.pools()) {
    error failure = each->commits().last_failure();
    // Only a write finds out that the disk works again.
    if (failure) each->commits().submit({{}, nullptr, 0, [](const error& /*outcome*/) {}});
    if (!failure) failure = each->data().lack_of_room();
    if (failure)
      found.push_back({"pool " + each->name(), failure.message(), /*stops_writes=*/true});
  }
  std::ranges::move(find_replica_problems(context), std::back_inserter(found));
  for (const auto& table : context.map.tables()) {
    for (const auto& index : table->live_indexes) {
      if (const error failure = index->problem())
        found.push_back({"index " + table->name + "." + index->record().name, failure.message()});
    }
  }
  stamp_clock& clock = context.clock;
  if (const error fence = clock.fence()) {
    found.push_back({"clock", fence.message(), /*stops_writes=*/true});
  } else if (const auto leap = clock.ignored_leap()) {
    found.push_back({"clock", fmt::format("it has leapt ahead by {} s, which is ignored for now",
                                          floor<std::chrono::seconds>(*leap).count())});
  }
  if (const error failure = context.map.current()->catalog_failure)
    found.push_back({"catalog", failure.message()});

  const auto membership = context.nodes.membership();
  if (const error& failure = membership->coordinator_failure)
    found.push_back({"etcd", "it is out of reach, or has lost the cluster: " + failure.message()});
  if (membership->is_coordinator_behind) {
    found.push_back({"etcd catalog",
                     "etcd has gone back to an earlier catalog; the supervisor gives it the latest "
                     "once every node that has a pool is up"});
  }
  for (const std::string& each : membership->coordinator_alarms) {
    found.push_back(
        {"etcd alarm " + each,
         "no definition can change until it is disarmed; for NOSPACE, first compact and "
         "defragment etcd, or raise its quota"});
  }
  if (const error refusal = context.nodes.refusal_to_serve())
    found.push_back({"node", refusal.message(), /*stops_writes=*/true});
  return found;
}

void problem_watch::look(const node_context& context) {
  std::set<std::string> ended = std::exchange(subjects_, {});
  for (const auto& [subject, message, stops_writes] : find_problems(context)) {
    subjects_.insert(subject);
    if (ended.erase(subject) > 0) continue;
    context.log.write({stops_writes ? log_level::error : log_level::warning,
                       "problem",
                       message,
                       {{"subject", subject}}});
  }
  for (const std::string& each : ended)
    context.log.write({log_level::info, "recovered", "the problem has ended", {{"subject", each}}});
}

}  // namespace tablecast
