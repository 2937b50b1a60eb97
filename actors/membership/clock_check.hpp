#pragma once

#include "pool/stamp_clock.hpp"
#include "protocol/membership_messages.hpp"

#include <chrono>
#include <string>
#include <vector>

namespace tablecast {

/// Clocks that differ by more than this cannot both be right.
inline constexpr std::chrono::minutes clock_skew_max{10};

clock_report report_on(stamp_clock& clock);

/// Fences the node's clock while it is the one that is wrong. If there is no report from another
/// node, the last verdict stands.
void compare_clocks(stamp_clock& clock, const std::string& node,
                    const std::vector<clock_report>& others);

}  // namespace tablecast
