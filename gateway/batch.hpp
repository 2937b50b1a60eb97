#pragma once

#include "operation.hpp"

namespace tablecast::rest {

/// For /$batch: one transaction, or one read of an entity. The arguments must outlive the
/// coroutine.
pending<response> serve_batch(const operation& call, const std::string& request_id);

}  // namespace tablecast::rest
