#pragma once

#include "protocol/node_context.hpp"

#include <cstdint>

namespace tablecast {

/// Sends each node its part of the work, whose rows are in order. Any part can be done twice. After
/// `errc::moved`, read the rows again and send those.
future<void> write_to_owners(const node_context& context, std::uint64_t term, internal_write work);

}  // namespace tablecast
