#pragma once

#include <tablecast/metrics.hpp>

#include "supervisor/node.hpp"

namespace tablecast {

/// What is wrong on this node now. Never blocks.
std::vector<problem> find_problems(const node& store);

/// Logs each problem as it begins, and as it ends.
class problem_watch {
 public:
  void look(const node& store);

 private:
  std::set<std::string> subjects_;
};

}  // namespace tablecast
