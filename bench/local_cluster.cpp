#include "local_cluster.hpp"

#include "support/example.hpp"

#include <fmt/ranges.h>

#include <thread>

namespace tablecast::bench {

local_cluster::local_cluster(std::filesystem::path directory, std::uint32_t copies)
    : directory_(std::move(directory)), copies_(copies) {
  await_copies();
}

store local_cluster::start_all() {
  for (const char* each : {"a", "b", "c"}) start(each);
  return store::connect(nodes_.at("a").address()).value();
}

void local_cluster::start(const std::string& node) {
  nodes_.try_emplace(node, directory_ / node, fmt::to_string(fmt::join(etcd_.urls(), ",")),
                     copies_);
}

void local_cluster::kill(const std::string& node) {
  nodes_.at(node).doom();
  nodes_.erase(node);
}

void local_cluster::await_copies() const {
  const auto is_settled = [&](const store_status& status) {
    return std::ranges::all_of(nodes_, [&](const auto& node) {
      std::map<copy_state, std::size_t> held;
      for (const copy_info& each : status.copies)
        held[each.state] += each.node == node.first ? 1 : 0;
      return held[copy_state::leader] == 1 && held[copy_state::standby] == copies_ - 1;
    });
  };
  for (int waits = 0; !is_settled(db_.admin().status().value()); ++waits) {
    examples::expect(waits < 1200, "the copies are built");
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace tablecast::bench
