#pragma once

#include "pool/pool.hpp"

#include <span>

namespace tablecast {

/// Format 1 named the other pool of a move only if that was on another node. This gives each such
/// record its other pool, and erases those whose other side is gone, with the rows that they left.
/// Blocks, and failures are exceptions.
void upgrade_move_records(std::span<const pool_ptr> pools);

}  // namespace tablecast
