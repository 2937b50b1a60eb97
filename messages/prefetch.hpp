#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace tablecast {

/// Asks for the bytes' cache lines all at once. Met one after another, each would be a wait.
inline void prefetch(const char* start, std::size_t bytes) {
  constexpr std::size_t line_bytes = 64;
  constexpr std::size_t useful_bytes_max = 2560;
  // A prefetch may name any address, so the bytes need not all be there.
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  for (std::size_t i = 0; i < std::min(bytes, useful_bytes_max); i += line_bytes)
    __builtin_prefetch(reinterpret_cast<const void*>(address + i));
}

inline void prefetch(std::string_view bytes) {
  prefetch(std::to_address(bytes.begin()), bytes.size());
}

}  // namespace tablecast
