#pragma once

#include <string>

namespace tablecast::simulation {

/// Empty if it cannot be told. It is slow.
std::string function_at(const void* code);

/// The store's and the workloads' functions that the caller is in, innermost first, on one line.
std::string describe_call_stack();

}  // namespace tablecast::simulation
