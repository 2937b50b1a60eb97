#pragma once

#include "executor.hpp"
#include "pool/stamp_clock.hpp"
#include "system/actor_system.hpp"
#include "system/fault_hook.hpp"
#include "transport.hpp"

#include <functional>
#include <memory>

namespace rocksdb {
class Env;  // NOLINT(readability-identifier-naming)
}

namespace tablecast {

/// The parts of the outside world that tests replace. platform.hpp has the rest.
struct environment {
  rocksdb::Env* file_system = nullptr;
  stamp_clock::source read_clocks = stamp_clock::read_system_clocks;
  fault_hook on_work = [](actor_kind /*working*/) {};
  std::function<std::unique_ptr<executor>()> make_workers = make_thread_pool;
  transport_factory make_transport = make_socket_transport;

  /// If set, the actors get no threads. It must run them for as long as its result lives.
  std::function<std::shared_ptr<void>(actor_system&)> drive_actors{};

  /// The store then has no directory, and touches no file.
  bool is_in_memory = false;
};

}  // namespace tablecast
