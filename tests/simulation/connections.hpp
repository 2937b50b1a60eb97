#pragma once

#include "simulation/network.hpp"
#include "simulation/trace.hpp"
#include "transport.hpp"

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace tablecast::simulation {

/// What TCP and the sockets' threads do, over the simulated network. A port names its machine.
class connections {
 public:
  connections(scheduler& threads, const network& paths, const trace& events)
      : threads_(threads), paths_(paths), events_(events) {}

  void assign_port(std::uint16_t port, std::string machine) {
    machines_[port] = std::move(machine);
  }

  std::unique_ptr<transport> make_transport(process& owner, std::chrono::milliseconds patience);

  /// Ends the connections of a process that has died. Its peers learn of that only if
  /// `tells_peers`.
  void abandon(const process& dead, bool tells_peers);

  /// Breaks one of the machine's connections, and loses what was under way. False if it has none.
  bool reset_one(const std::string& machine);

 private:
  class simulated_channel;
  class simulated_transport;

  scheduler& threads_;
  const network& paths_;
  const trace& events_;
  std::map<std::uint16_t, std::string> machines_;
  std::vector<simulated_transport*> transports_;
};

}  // namespace tablecast::simulation
