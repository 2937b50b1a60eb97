// What a partition does with the steps of a patch.
#pragma once

#include <tablecast/patch.hpp>

#include <span>

namespace tablecast {

/// Checks what can be checked without the entity. Returns the size that the step adds to a
/// transaction.
result<std::size_t> check_step(const patch::step& checked);

/// The steps have been checked. After a failure, the entity may have some of the changes.
error apply_steps(std::span<const patch::step> steps, entity& target);

}  // namespace tablecast
