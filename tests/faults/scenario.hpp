#pragma once

#include "faults/fault.hpp"

#include <vector>

namespace tablecast::testing {

/// Any way, with any faults.
struct scenario {
  way reached = way::embedded;

  /// Each cycle has one of them, or one within another. With none, no call may fail.
  std::vector<fault> faults{};

  std::size_t cycles = 1;
};

/// Runs cycles of load, fault, recovery and checks, and starts a new store every few. Fails the
/// test with the seed that replays that store's choices: its layout, each thread's calls and each
/// fault. It cannot replay how the threads interleave.
void run(const scenario& chosen);

}  // namespace tablecast::testing
