#pragma once

#include "record.hpp"

#include <vector>

namespace tablecast {

/// The strings, numbers and booleans of a JSON array that is held in a string, leaving out nulls
/// and anything nested. Empty for any other value.
std::vector<value> elements_of(value_view stored);

}  // namespace tablecast
