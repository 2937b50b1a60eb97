#pragma once

#include "executor.hpp"

#include <memory>

namespace tablecast::simulation {

/// Runs each job on a simulated thread of its own.
std::unique_ptr<executor> make_simulated_workers();

}  // namespace tablecast::simulation
