#pragma once

#include "future.hpp"
#include "per_core.hpp"
#include "platform.hpp"

#include <atomic>
#include <cstdint>

namespace tablecast {

/// Counts the calls that are inside the store, so that closing can turn new ones away and wait for
/// the rest. Thread-safe.
class gate {
  static constexpr std::uint32_t closed_bit = 1U << 31;

  /// Counts the calls that have entered on one core.
  struct counter {
    void leave() {
      if (--state == closed_bit) emptied.set({});
    }

    std::atomic<std::uint32_t> state = 0;
    promise<void> emptied;
  };

 public:
  /// Throws `errc::closed` if the gate is.
  class pass {
   public:
    explicit pass(gate& entered) : counter_(entered.counters_.local()) {
      if ((counter_.state++ & closed_bit) == 0) return;
      counter_.leave();
      throw exception(closed_error());
    }
    ~pass() { counter_.leave(); }
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;

   private:
    counter& counter_;
  };

  void close() {
    counters_.for_each([](counter& each) { each.state |= closed_bit; });
  }

  /// Call after `close`.
  void wait_until_empty() {
    counters_.for_each([](const counter& each) {
      if (each.state != closed_bit) each.emptied.get_future().get();
    });
  }

 private:
  per_core<counter> counters_;
};

}  // namespace tablecast
