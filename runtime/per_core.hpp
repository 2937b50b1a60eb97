#pragma once

#include <sched.h>

#include <array>
#include <cstddef>

namespace tablecast {

/// Several of a thread-safe T, so that threads on different cores rarely write to one cache line.
/// A thread can change cores at any moment, so it may still share its one with others.
template <class T>
class per_core {
 public:
  // If the core is unknown, its number is -1, which picks one like any other.
  T& local() { return slots_[static_cast<unsigned>(::sched_getcpu()) % slots_.size()].value; }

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
