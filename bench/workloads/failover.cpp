// The time from killing a node until a write to its data has succeeded.

#include "local_cluster.hpp"
#include "support/scratch_directory.hpp"
#include "systems/mongodb.hpp"
#include "workloads.hpp"

#include <algorithm>

namespace tablecast::bench {
namespace {

using wait_list = std::vector<std::chrono::nanoseconds>;

measurement with_longest(const wait_list& waits) {
  measurement measured = summarise(0, waits);
  const std::chrono::duration<double, std::milli> longest = std::ranges::max(waits);
  measured.others.emplace_back("longest_ms", longest.count());
  return measured;
}

// The supervisor's node is the worst to lose, since its successor must first be elected.
measurement of_tablecast(const trial& given, bool kills_etcds_leader) {
  const examples::scratch_directory own(given.directory);
  local_cluster nodes(own.path(), /*copies=*/2);
  wait_list waits;
  for (std::size_t i = 0; i < given.scaled(10); ++i) {
    if (i > 0) nodes.await_copies();
    const store_status status = nodes.db().admin().status().value();
    const std::string victim = std::ranges::find_if(status.nodes, &node_info::is_supervisor)->name;
    const std::string pool = std::ranges::find(status.pools, victim, &pool_info::node)->name;
    const table rows = nodes.db().create_table("table" + std::to_string(i), {.pool = pool}).value();
    const std::size_t member = nodes.etcd().leader();

    const auto began = stopwatch::clock::now();
    if (kills_etcds_leader) nodes.etcd().kill(member);
    nodes.kill(victim);
    rows.insert({"p", "r"}).value();
    waits.push_back(stopwatch::clock::now() - began);
    if (kills_etcds_leader) nodes.etcd().start(member);
    nodes.start(victim);
  }
  return with_longest(waits);
}

// The driver does not try again if it picks the dead primary before it has missed that.
void insert_patiently(const mongodb_replica_set& members, const std::string& partition) {
  constexpr int tries_max = 3;
  for (int tries = 1;; ++tries) {
    try {
      return members.insert({partition, std::to_string(tries)})();
    } catch (const std::runtime_error&) {
      if (tries == tries_max) throw;
    }
  }
}

measurement of_mongodb(const trial& given) {
  mongodb_replica_set members(given.directory);
  wait_list waits;
  for (std::size_t i = 0; i < given.scaled(10); ++i) {
    members.await_all_members();
    const auto start_again = members.kill_primary();
    const auto began = stopwatch::clock::now();
    insert_patiently(members, std::to_string(i));
    waits.push_back(stopwatch::clock::now() - began);
    start_again();
  }
  return with_longest(waits);
}

}  // namespace

experiment failover() {
  return [](const trial& given) {
    std::vector<system_result> results{
        {"tablecast", of_tablecast(given, /*kills_etcds_leader=*/false)},
        {"with-etcd-leader", of_tablecast(given, /*kills_etcds_leader=*/true)}};
    if (mongodb_replica_set::is_installed()) results.push_back({"mongodb", of_mongodb(given)});
    return results;
  };
}

}  // namespace tablecast::bench
