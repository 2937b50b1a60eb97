#pragma once

#include "future.hpp"
#include "platform.hpp"

#include <atomic>
#include <cstdint>

namespace tablecast {

/// Counts the calls that are inside the store, so that closing can turn new ones away and wait for
/// the rest. Thread-safe.
class gate {
 public:
  /// Throws `errc::closed` if the gate is.
  class pass {
   public:
    explicit pass(gate& entered) : gate_(entered) {
      if ((gate_.state_++ & closed_bit) == 0) return;
      gate_.leave();
      throw exception(closed_error());
    }
    ~pass() { gate_.leave(); }
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;

   private:
    gate& gate_;
  };

  void close() { state_ |= closed_bit; }

  /// Call after `close`.
  void wait_until_empty() {
    if (state_ != closed_bit) emptied_.get_future().get();
  }

 private:
  static constexpr std::uint32_t closed_bit = 1U << 31;

  void leave() {
    if (--state_ == closed_bit) emptied_.set({});
  }

  std::atomic<std::uint32_t> state_ = 0;
  promise<void> emptied_;
};

}  // namespace tablecast
