#pragma once

#include "operation.hpp"

namespace tablecast::rest {

/// For /Tables and /Tables('T'). Blocks.
response serve_tables(const operation& call);

}  // namespace tablecast::rest
