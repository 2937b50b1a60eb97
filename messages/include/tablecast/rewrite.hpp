#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tablecast {

struct rewrite_progress {
  std::uint64_t rewritten = 0;  ///< By this call so far.

  /// Where a later call can go on. Empty once all is done.
  std::string continuation{};
};

struct rewrite_options {
  /// The most entities a second. 0 sets no limit.
  std::uint64_t rate = 5000;

  /// From an earlier call's `on_progress`. Pass the same filter with it.
  std::string continuation{};

  /// Is called after each batch of up to 1,000 entities, on the thread that a `change` would be.
  std::function<void(const rewrite_progress&)> on_progress{};
};

}  // namespace tablecast
