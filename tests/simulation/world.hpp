#pragma once

#include "environment.hpp"
#include "simulation/connections.hpp"
#include "simulation/etcd_server.hpp"

#include <cstdint>
#include <filesystem>
#include <utility>

namespace tablecast::simulation {

/// What all the machines of a simulation share.
struct world {
  world(std::uint64_t seed, std::filesystem::path files, bool prints_trace)
      : directory(std::move(files)), threads(seed), events(threads, directory, prints_trace) {}

  /// For the calling process, with the right time, and no disk.
  environment make_environment();

  const std::filesystem::path directory;
  scheduler threads;
  trace events;
  network paths{threads};
  connections sockets{threads, paths, events};
  etcd_server etcd{threads, paths};
};

}  // namespace tablecast::simulation
