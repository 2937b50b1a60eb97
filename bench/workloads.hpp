#pragma once

#include "contenders.hpp"

#include <string>
#include <vector>

namespace tablecast::bench {

/// Makes its own repeats, and reports on each of its systems.
using experiment = std::function<std::vector<system_result>(const trial&)>;

struct workload {
  std::string name;
  std::string summary;

  // It has one of these two.
  std::vector<contender> contenders;
  bench::experiment experiment{};

  bool has_quick_form = true;
};

std::vector<workload> all_workloads();

}  // namespace tablecast::bench
