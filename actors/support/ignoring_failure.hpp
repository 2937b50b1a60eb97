#pragma once

#include <exception>
#include <functional>

namespace tablecast {

/// For work that is tried again later anyway.
inline void ignoring_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace tablecast
