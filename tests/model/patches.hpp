#pragma once

#include <tablecast/patch.hpp>

#include "model/generators.hpp"

#include <vector>

namespace tablecast::testing {

/// A few steps of any kind. Some increments have a range, and some are large enough to overflow.
std::vector<patch::step> random_steps(random_engine& random);

/// What the steps do, worked out without the library's code. Returns why they fail, if they do, and
/// then leaves the entity half changed.
errc play_steps(const std::vector<patch::step>& steps, entity& row);

}  // namespace tablecast::testing
