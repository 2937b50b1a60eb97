#pragma once

#include "system/actor_system.hpp"

#include <memory>

namespace tablecast::simulation {

/// Runs the actors on a simulated thread, a message at a time and in a random order, for as long as
/// the result lives.
std::shared_ptr<void> drive_actors(actor_system& actors);

}  // namespace tablecast::simulation
