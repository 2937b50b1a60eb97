#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

namespace tablecast {

/// Immutable bytes that live for as long as any copy of this does. It is false if it has none.
struct shared_bytes {
  std::shared_ptr<const char[]> owner;
  std::string_view bytes;

  /// Copies `bytes`, which are preceded by `prefix` in the one allocation.
  static shared_bytes copy_of(std::string_view bytes, std::string_view prefix = {}) {
    auto made = std::make_shared_for_overwrite<char[]>(prefix.size() + bytes.size());
    char* const start = std::ranges::copy(prefix, made.get()).out;
    std::ranges::copy(bytes, start);
    return {std::move(made), {start, bytes.size()}};
  }

  explicit operator bool() const { return owner != nullptr; }
};

}  // namespace tablecast
