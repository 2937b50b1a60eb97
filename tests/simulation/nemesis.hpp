#pragma once

#include "simulation/simulated_cluster.hpp"

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace tablecast::simulation {

/// Injects faults. Each simulation has a random choice of the kinds, since one kind can hide what
/// another would show.
class nemesis {
 public:
  nemesis(world& around, simulated_cluster& target);

  /// Strikes for that long, with faults that overlap. Returns once it has undone them all.
  void strike_for(duration length);

  /// By kind. One that found nothing to strike does not count.
  const std::map<std::string_view, std::uint64_t>& faults() const { return faults_; }

 private:
  /// Does its harm, lets some time pass, and undoes it. Returns whether it has struck.
  using fault = bool (nemesis::*)(machine& victim) const;

  struct kind {
    std::string_view name;
    fault inject;
  };

  bool crash(machine& victim) const;
  bool crash_on_disk(machine& victim) const;
  bool restart(machine& victim) const;
  bool freeze(machine& victim) const;
  bool freeze_etcd(machine& victim) const;
  bool stall(machine& victim) const;
  bool step_clock(machine& victim) const;
  bool throw_in_actor(machine& victim) const;
  bool reset_connection(machine& victim) const;
  bool partition(machine& victim) const {
    return disturb_paths(victim, network::trouble::cut, "cut");
  }
  bool delay(machine& victim) const {
    return disturb_paths(victim, network::trouble::slow, "slow");
  }
  bool lose(machine& victim) const {
    return disturb_paths(victim, network::trouble::lossy, "lossy");
  }

  bool disturb_paths(const machine& victim, network::trouble trouble, std::string_view word) const;
  bool freeze_process(process* frozen) const;

  /// Lets a fault last: mostly for a moment, and at times for longer than a lease.
  void linger() const;
  bool toss() const { return threads_.draw(2) == 0; }

  world& world_;
  scheduler& threads_ = world_.threads;
  simulated_cluster& target_;
  std::vector<kind> kinds_;
  std::map<std::string_view, std::uint64_t> faults_;
};

}  // namespace tablecast::simulation
