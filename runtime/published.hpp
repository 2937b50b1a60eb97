#pragma once

#include "per_core.hpp"

#include <memory>
#include <mutex>
#include <utility>

namespace tablecast {

/// An immutable snapshot that its owner replaces, and that any thread reads.
///
/// Readers are spread over several locks, so that those on different cores rarely share one. The
/// owner takes them all.
template <class T>
class published {
 public:
  published() = default;
  explicit published(T first) : current_(std::make_shared<const T>(std::move(first))) {}

  std::shared_ptr<const T> get() const {
    const std::lock_guard lock(mutexes_.local());
    return current_;
  }

  /// Cheaper than `get`, for a quick look at a snapshot that is not null.
  auto read(auto look) const {
    const std::lock_guard lock(mutexes_.local());
    return look(*current_);
  }

  void set(std::shared_ptr<const T> next) {
    mutexes_.for_each([](std::mutex& each) { each.lock(); });
    current_.swap(next);
    mutexes_.for_each([](std::mutex& each) { each.unlock(); });
  }
  void set(T next) { set(std::make_shared<const T>(std::move(next))); }

 private:
  mutable per_core<std::mutex> mutexes_;
  std::shared_ptr<const T> current_;
};

}  // namespace tablecast
