#pragma once

// Faults for a replicated cluster. If no other is in force, each demands that every pool serves
// again while its victim is still gone.

#include "faults/fault.hpp"

namespace tablecast::testing::faults {

/// SIGKILL: at any moment, or in a backfill, a backup or a drop. Moves go on all the time.
void lost_process(const scene& at, interlude meanwhile);

/// SIGSTOP, for long enough that the node wakes to find its pools gone.
void frozen_process(const scene& at, interlude meanwhile);

/// The node's directory is deleted too. It is removed, and an empty one takes its name.
void lost_machine(const scene& at, interlude meanwhile);

/// The node is closed, and so hands its pools to standbys that are still behind. It is no loss.
void stopped_node(const scene& at, interlude meanwhile);

}  // namespace tablecast::testing::faults
