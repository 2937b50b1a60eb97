#pragma once

#include <tablecast/metrics.hpp>

#include "protocol/node_context.hpp"

#include <set>
#include <string>
#include <vector>

namespace tablecast {

/// What is wrong on this node now. It waits for nothing, but looks at the disks.
std::vector<problem> find_problems(const node_context& context);

/// Logs each problem as it begins, and as it ends.
class problem_watch {
 public:
  void look(const node_context& context);

 private:
  std::set<std::string> subjects_;
};

}  // namespace tablecast
