#pragma once

#include "simulation/simulated_cluster.hpp"

#include <map>
#include <string_view>

namespace tablecast::simulation {

/// What replication promises to survive, one at a time, in a cluster that is otherwise sound. Its
/// calls throw a `breach`.
class disasters {
 public:
  disasters(world& around, simulated_cluster& target);

  /// Brings one about. `meanwhile` is called once, where other faults may join it.
  void strike(const std::function<void()>& meanwhile);

  const std::map<std::string_view, std::uint64_t>& counts() const { return counts_; }

 private:
  using interlude = const std::function<void()>&;

  // Each demands that every pool takes a write and a read again in time.
  void kill(machine& victim, interlude meanwhile);
  void freeze(machine& victim, interlude meanwhile);
  void cut_off(machine& victim, interlude meanwhile);

  void lose_disk(machine& victim, interlude meanwhile);
  void lose_etcd(machine& victim, interlude meanwhile);
  void change_copies(machine& victim, interlude meanwhile);

  // Each demands that no call fails.
  void restart_all(machine& victim, interlude meanwhile);
  void drain(machine& victim, interlude meanwhile);

  void demand_failover(std::string_view cause) const;
  void demand_no_failure(std::string_view during, const std::function<void()>& work) const;
  error write_and_read(const std::string& partition) const;

  world& world_;
  simulated_cluster& target_;
  std::map<std::string_view, std::uint64_t> counts_;
};

}  // namespace tablecast::simulation
