#pragma once

#include "platform.hpp"

#include <sched.h>

#include <array>
#include <cstddef>

namespace tablecast {

/// Several of a thread-safe T, so that threads on different cores rarely write to one cache line.
/// A thread can change cores at any moment, so it may still share its one with others.
template <class T>
class per_core {
 public:
  // A simulation must not depend on its core. An unknown core is -1, which will do as well.
  T& local() {
    const int core = simulator::current != nullptr ? 0 : ::sched_getcpu();
    return slots_[static_cast<unsigned>(core) % slots_.size()].value;
  }

  void for_each(auto visit) {
    for (slot& each : slots_) visit(each.value);
  }
  void for_each(auto visit) const {
    for (const slot& each : slots_) visit(each.value);
  }

 private:
  struct alignas(64) slot {
    T value{};
  };

  std::array<slot, 16> slots_;
};

}  // namespace tablecast
