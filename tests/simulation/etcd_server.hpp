#pragma once

#include "simulation/etcd_state.hpp"
#include "simulation/network.hpp"

#include <memory>

namespace tablecast::simulation {

/// An etcd on a simulated machine of its own. A call or its reply can be late or lost, and a call
/// can take effect after its caller has given up. It is a breach if any node but the supervisor
/// changes the catalog.
class etcd_server {
 public:
  etcd_server(scheduler& threads, const network& paths) : threads_(threads), paths_(paths) {}

  process& host() const { return process_; }

  /// For the calling process.
  std::shared_ptr<cluster::etcd> connect();

  /// It loses all its data.
  void wipe() { state_ = {}; }

 private:
  class client;

  scheduler& threads_;
  const network& paths_;
  process& process_ = threads_.add_process("etcd");
  etcd_state state_;
};

}  // namespace tablecast::simulation
