#pragma once

#include <tablecast/value.hpp>

#include <atomic>
#include <chrono>
#include <memory>

namespace tablecast {

/// A clock for tests, which stands still until it is set. Give it to `options::clock`. Copies share
/// one time, and any thread may use them.
class manual_clock {
 public:
  explicit manual_clock(datetime start = detail::to_datetime(std::chrono::system_clock::now()))
      : now_(std::make_shared<std::atomic<ticks::rep>>(start.time_since_epoch().count())) {}

  datetime now() const { return datetime(ticks(*now_)); }
  datetime operator()() const { return now(); }

  /// A store does not follow it back.
  void set(datetime time) const { *now_ = time.time_since_epoch().count(); }
  void advance(ticks length) const { *now_ += length.count(); }

 private:
  std::shared_ptr<std::atomic<ticks::rep>> now_;
};

}  // namespace tablecast
