#pragma once

#include "cluster/process_cluster.hpp"
#include "faults/copies.hpp"

namespace tablecast::testing {

inline const std::vector<std::string> abc = {"a", "b", "c"};

/// A fixture: the same with the default of two copies, all built and evenly spread.
struct replicated_cluster : process_cluster {
  explicit replicated_cluster(std::string_view upkeep = "", std::vector<std::string> flags = {})
      : process_cluster(std::string(no_balancing).append("[upkeep]\n").append(upkeep), {},
                        std::move(flags)) {
    BOOST_REQUIRE(eventually([&] {
      const auto status = db.admin().status();
      const auto has_its_share = [&](const std::string& node) {
        return std::ranges::count(status->copies, node, &copy_info::node) == 2;
      };
      return status && std::ranges::all_of(abc, has_its_share) && has_sound_copies(db);
    }));
  }

  void await_sound_copies() const { testing::await_sound_copies(db); }

  /// Those of the pool's copies that are in that state.
  std::vector<std::string> nodes_of(std::string_view pool, copy_state state) const {
    std::vector<std::string> nodes;
    const auto status = db.admin().status();
    for (const copy_info& each : status ? status->copies : std::vector<copy_info>()) {
      if (each.pool == pool && each.state == state) nodes.push_back(each.node);
    }
    return nodes;
  }

  bool has_event(std::string_view words) const {
    const auto events = db.admin().events();
    return events && std::ranges::any_of(*events, [&](const event& each) {
             return each.action.find(words) != std::string::npos;
           });
  }
};

}  // namespace tablecast::testing
