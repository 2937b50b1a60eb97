#include "admin/problems.hpp"

namespace tablecast {

std::vector<problem> find_problems(const node& store) {
  std::vector<problem> found;
  for (const pool_ptr& each : store.pools.all()) {
    const error failure = each->commits().last_failure();
    if (!failure) continue;
    found.push_back({"pool " + each->name(), failure.message(), /*stops_writes=*/true});
    // Only a write finds out that the disk works again.
    each->commits().submit({{}, nullptr, 0, [](const error& /*outcome*/) {}});
  }
  for (const auto& table : store.map.tables()) {
    for (const auto& index : table->live_indexes) {
      if (const error failure = index->problem())
        found.push_back({"index " + table->name + "." + index->record().name, failure.message()});
    }
  }
  if (store.peers && !store.peers->reaches_etcd())
    found.push_back({"etcd", "it is out of reach, or has lost the cluster"});
  return found;
}

void problem_watch::look(const node& store) {
  std::set<std::string> ended = std::exchange(subjects_, {});
  for (const auto& [subject, message, stops_writes] : find_problems(store)) {
    subjects_.insert(subject);
    if (ended.erase(subject) > 0) continue;
    store.log({stops_writes ? log_level::error : log_level::warning,
               "problem",
               message,
               {{"subject", subject}}});
  }
  for (const std::string& each : ended)
    store.log({log_level::info, "recovered", "the problem has ended", {{"subject", each}}});
}

}  // namespace tablecast
