#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/result.hpp>

namespace tablecast {

/// Whether a query with this filter would return the entity. Fails with `errc::invalid_filter`.
result<bool> matches(const filter& where, const entity& candidate);

}  // namespace tablecast
