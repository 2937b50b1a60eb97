// The time from killing a cluster's supervisor until its successor has created a table.

#include <tablecast/store.hpp>

#include "support/etcd_process.hpp"
#include "support/server_process.hpp"
#include "workloads.hpp"

#include <algorithm>
#include <map>

namespace tablecast::bench {

experiment failover() {
  return [](const trial& given) -> std::vector<system_result> {
    const examples::etcd_process etcd;
    std::map<std::string, examples::server_process> nodes;
    const auto start = [&](const std::string& name) {
      nodes.try_emplace(name, given.directory / name, etcd.url());
    };
    for (const char* each : {"a", "b", "c"}) start(each);
    const store db = store::connect(nodes.at("a").address()).value();

    std::vector<std::chrono::nanoseconds> waits;
    for (std::size_t i = 0; i < given.scaled(10); ++i) {
      const std::vector<node_info> known = db.admin().status()->nodes;
      const std::string victim = std::ranges::find_if(known, &node_info::is_supervisor)->name;
      const auto began = stopwatch::clock::now();
      nodes.at(victim).doom();
      nodes.erase(victim);
      const std::string name = "table" + std::to_string(i);
      // The first try may go out on the connection to the dead node.
      if (db.ensure_table(name).error()) db.ensure_table(name).value();
      waits.push_back(stopwatch::clock::now() - began);
      start(victim);
    }
    return {{"tablecast", summarise(0, waits)}};
  };
}

}  // namespace tablecast::bench
