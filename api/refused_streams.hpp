#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>
#include "platform.hpp"

namespace tablecast::detail {

/// The partitions to which one client's last write was refused as `errc::moved`. Each is remembered
/// for far longer than a write can be on its way. Thread-safe.
class refused_streams {
 public:
  void add(std::string key) {
    const std::lock_guard lock(mutex_);
    if (const auto now = steady_now(); now - recent_since_ > std::chrono::minutes(1)) {
      older_ = std::exchange(recent_, {});
      recent_since_ = now;
    }
    recent_.insert(std::move(key));
  }

  bool contains(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    return recent_.contains(key) || older_.contains(key);
  }

  void erase(const std::string& key) {
    const std::lock_guard lock(mutex_);
    recent_.erase(key);
    older_.erase(key);
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_set<std::string> recent_;
  std::unordered_set<std::string> older_;
  time_point recent_since_ = steady_now();
};

}  // namespace tablecast::detail
