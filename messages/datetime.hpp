#pragma once

#include <tablecast/value.hpp>

#include <chrono>
#include <string>

namespace tablecast {

/// Whether the time lies in the years 1601 to 9999.
bool is_storable(datetime time);

/// "2021-09-21"
std::string format_day(std::chrono::year_month_day day);

/// "2021-09-21T00:54:03.1500000", which sorts as the times do.
std::string format_fixed_width(datetime time);

}  // namespace tablecast
