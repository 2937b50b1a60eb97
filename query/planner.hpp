#pragma once

#include <tablecast/filter.hpp>
#include <tablecast/query.hpp>

#include "rows/seek_list.hpp"

#include <string>
#include <vector>

namespace tablecast {

/// Disjoint seeks, in key order, that hold every key that can match. They may hold others too.
std::vector<seek> plan_seeks(const filter& where);

/// What a scan of those seeks has to test: `where`, or nothing if every entity in them matches.
filter residual_filter(const filter& where);

access_kind access_of(const seek& planned);

/// For `explain`.
std::string describe(const seek& planned);

}  // namespace tablecast
