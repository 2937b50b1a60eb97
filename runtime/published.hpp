#pragma once

#include <sched.h>

#include <array>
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
    const std::lock_guard lock(own_mutex());
    return current_;
  }

  /// Cheaper than `get`, for a quick look at a snapshot that is not null.
  auto read(auto look) const {
    const std::lock_guard lock(own_mutex());
    return look(*current_);
  }

  void set(std::shared_ptr<const T> next) {
    for (stripe& each : stripes_) each.mutex.lock();
    current_.swap(next);
    for (stripe& each : stripes_) each.mutex.unlock();
  }
  void set(T next) { set(std::make_shared<const T>(std::move(next))); }

 private:
  struct alignas(64) stripe {
    std::mutex mutex;
  };

  // If the core is unknown, its number is -1, which picks a stripe like any other.
  std::mutex& own_mutex() const {
    return stripes_[static_cast<unsigned>(::sched_getcpu()) % stripes_.size()].mutex;
  }

  mutable std::array<stripe, 16> stripes_;
  std::shared_ptr<const T> current_;
};

}  // namespace tablecast
