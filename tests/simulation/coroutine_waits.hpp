#pragma once

#include <string>

namespace tablecast::simulation {

/// As `scheduler::describe_waits`, for the actors' suspended coroutines.
std::string describe_coroutine_waits();

}  // namespace tablecast::simulation
