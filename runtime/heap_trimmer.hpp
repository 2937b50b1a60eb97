#pragma once

#include "platform.hpp"

#include <atomic>
#include <cstddef>

namespace tablecast {

/// Has the C library give freed memory back to the system when the process outgrows a budget.
///
/// The library keeps what a thread has freed for that thread. A cache that several threads fill in
/// turn would otherwise come to take its size once for each of them. Thread-safe.
class heap_trimmer {
 public:
  /// The budget comes on top of what the process has now.
  explicit heap_trimmer(std::size_t budget_bytes);

  /// Call it often. It nearly always returns at once.
  void trim_if_needed();

 private:
  const std::size_t budget_bytes_;
  const std::size_t first_threshold_;
  std::size_t threshold_ = first_threshold_;  ///< It belongs to the thread that is looking.
  std::atomic<time_point> next_look_{};
};

}  // namespace tablecast
