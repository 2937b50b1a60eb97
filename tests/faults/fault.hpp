#pragma once

#include "faults/load.hpp"
#include "faults/real_deployment.hpp"

#include <functional>
#include <random>

namespace tablecast::testing {

/// What a fault strikes at.
struct scene {
  std::size_t draw(std::size_t choices) const { return dice() % choices; }

  real_deployment& site;
  machine& victim;
  load& traffic;
  std::mt19937_64& dice;
  std::uint64_t cycle;  ///< Counts on from one trial to the next.

  /// Whether no other fault is in force, so that it may wait for something to succeed.
  bool is_alone;
};

/// Does its harm, calls `meanwhile`, and undoes what an operator would. It knows nothing of the
/// workloads' rules.
using fault = void (*)(const scene& at, const std::function<void()>& meanwhile);

namespace faults {

using interlude = const std::function<void()>&;

/// Any moment, or one in a long call.
void wait_for_a_bad_moment(const scene& at);

/// SIGKILL: at any moment; in a backfill, a backup or a drop; and again during recovery.
void kill(const scene& at, interlude meanwhile);

/// And sometimes again, just after recovery or in the middle of it.
void power_loss(const scene& at, interlude meanwhile);

/// Fails the Nth append or sync after an opening begins. `steps_swept` cycles try each N below
/// that.
void failed_step(const scene& at, interlude meanwhile);
inline constexpr std::uint64_t steps_swept = 400;

/// The store must then go on without being reopened.
void full_disk(const scene& at, interlude meanwhile);

/// In copies of a crashed store, which must not be a cluster's node.
void flipped_bytes(const scene& at, interlude meanwhile);

void clock_step(const scene& at, interlude meanwhile);
void stalled_threads(const scene& at, interlude meanwhile);
void actor_exception(const scene& at, interlude meanwhile);
void cut_links(const scene& at, interlude meanwhile);
void frozen_links(const scene& at, interlude meanwhile);

}  // namespace faults
}  // namespace tablecast::testing
