#pragma once

#include <tablecast/log.hpp>

#include "executor.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {

/// Hands a store's records to its sink, in order and on a worker, so that nobody waits for the
/// sink. Thread-safe.
class logger {
 public:
  /// `node` is empty outside a cluster.
  logger(log_sink sink, std::string node, executor& workers)
      : sink_(std::move(sink)), node_(std::move(node)), queue_(workers, 1) {}

  void write(log_record record);

  /// For work that nobody waits for, or that is tried again anyway. `action` completes "could not".
  /// Each action is logged at most once a minute. Returns whether the work has succeeded.
  bool note_outcome(std::string_view action, const result<void>& outcome);

  /// The same, once the work has ended.
  void watch(std::string_view action, const future<void>& work);

 private:
  const log_sink sink_;
  const std::string node_;
  job_queue queue_;
  std::atomic<std::uint64_t> lost_records_ = 0;
  std::mutex mutex_;
  std::map<std::string, time_point, std::less<>> quiet_until_;
};

}  // namespace tablecast
