#pragma once

#include "platform.hpp"
#include "requests.hpp"

#include <algorithm>
#include <utility>

namespace tablecast {

/// The time before which request ids may be erased in a cluster. It follows the wall clock at a
/// distance that the steady clock measures, so that no step of the wall clock erases an id while a
/// router may still send its transaction again.
class erasure_cutoff {
 public:
  static constexpr auto delay = 4 * write_id::repeated_within;

  /// Returns a time that the wall clock has been at or past in every call for at least `delay`.
  datetime advance(datetime wall, time_point steady) {
    next_ = std::min(next_, wall);
    if (steady >= next_is_due_) {
      current_ = std::exchange(next_, wall);
      next_is_due_ = steady + delay;
    }
    current_ = std::min(current_, wall);
    return current_;
  }

 private:
  datetime current_{};
  datetime next_{};
  time_point next_is_due_ = time_point::min();
};

}  // namespace tablecast
