#pragma once

#include <cstdint>
#include <functional>

namespace tablecast {

enum class actor_kind : std::uint8_t { partition, supervisor, index };

/// Called by an actor in the middle of its work. It does nothing, unless a test makes it throw.
using tripwire = std::function<void(actor_kind)>;

}  // namespace tablecast
