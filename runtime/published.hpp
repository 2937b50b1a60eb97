#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace tablecast {

/// An immutable snapshot that its owner replaces, and that any thread reads.
template <class T>
class published {
 public:
  published() = default;
  explicit published(T first) : current_(std::make_shared<const T>(std::move(first))) {}

  std::shared_ptr<const T> get() const {
    const std::lock_guard lock(mutex_);
    return current_;
  }

  /// Cheaper than `get`, for a quick look at a snapshot that is not null.
  auto read(auto look) const {
    const std::lock_guard lock(mutex_);
    return look(*current_);
  }

  void set(std::shared_ptr<const T> next) {
    const std::lock_guard lock(mutex_);
    current_.swap(next);
  }
  void set(T next) { set(std::make_shared<const T>(std::move(next))); }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const T> current_;
};

}  // namespace tablecast
