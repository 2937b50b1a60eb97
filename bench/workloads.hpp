#pragma once

#include "contenders.hpp"

#include <string>
#include <vector>

namespace tablecast::bench {

struct workload {
  std::string name;
  std::string summary;
  std::vector<contender> contenders;
};

std::vector<workload> all_workloads();

}  // namespace tablecast::bench
