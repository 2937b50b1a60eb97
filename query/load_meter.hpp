#pragma once

#include <tablecast/status.hpp>

#include "platform.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// Counts a range's operations and samples their keys. Thread-safe.
class load_meter {
 public:
  using clock = std::chrono::steady_clock;

  struct reading {
    double operations_per_second = 0;
    double written_bytes_per_second = 0;

    /// Up to a few hundred, each standing for as many operations as any other.
    std::vector<std::string> keys{};
  };

  /// Nearly always just an atomic addition or two.
  void record(std::string_view partition_key, std::uint64_t operations,
              std::uint64_t written_bytes = 0);

  /// Ends an interval, unless it is shorter than `shortest`. Nothing happened before `idle_until`.
  std::optional<reading> take(clock::time_point now, clock::time_point idle_until,
                              clock::duration shortest);

  /// The operations, the written bytes and the last rate.
  usage totals() const;

 private:
  void sample(std::string_view partition_key, std::uint64_t through);

  std::atomic<std::uint64_t> operations_ = 0;
  std::atomic<std::uint64_t> written_bytes_ = 0;
  std::atomic<std::uint64_t> next_sample_ = 1;

  mutable std::mutex mutex_;
  std::vector<std::string> keys_;
  std::uint64_t stride_ = 1;
  std::minstd_rand jitter_;
  clock::time_point since_ = steady_now();
  usage at_last_reading_;
};

}  // namespace tablecast
