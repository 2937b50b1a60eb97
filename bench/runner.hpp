#pragma once

#include "measurement.hpp"
#include "workloads.hpp"

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace tablecast::bench {

struct run_settings {
  /// Where each trial gets a directory of its own.
  std::filesystem::path parent_directory = ".";
  bool quick = false;
  std::size_t repeats = 5;

  /// Empty for all. A workload that makes its own repeats runs all of its own.
  std::vector<std::string> systems{};
};

/// Lets the contenders take turns, so that a slow spell of the machine falls on all alike. Returns
/// for each system the median trial of its fastest variant, and logs every trial to standard error.
std::vector<system_result> run_workload(const workload& chosen, const run_settings& settings);

}  // namespace tablecast::bench
