#pragma once

#include <cstdlib>
#include <string_view>

namespace tablecast::testing {

/// Whether TABLECAST_PLANTED_BUG names this one of the bugs that test-planted carries.
inline bool is_planted(std::string_view bug) {
  static const char* const chosen = std::getenv("TABLECAST_PLANTED_BUG");
  return chosen != nullptr && bug == chosen;
}

}  // namespace tablecast::testing
