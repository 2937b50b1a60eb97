#pragma once

#include <cstdint>
#include <functional>

namespace tablecast {

enum class actor_kind : std::uint8_t { partition, host, supervisor, move, index };

/// Called by an actor in the middle of its work. It does nothing, unless a test makes it throw.
using fault_hook = std::function<void(actor_kind)>;

}  // namespace tablecast
