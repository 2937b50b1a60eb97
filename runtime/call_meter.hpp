#pragma once

#include <tablecast/metrics.hpp>

#include "per_core.hpp"
#include "platform.hpp"

#include <array>
#include <atomic>

namespace tablecast::detail {

enum class call_kind : std::uint8_t {
  write,
  short_read,
  long_read,  ///< It may scan, or wait.
  change,     ///< Of a definition or of the layout.
};

constexpr bool is_read(call_kind kind) {
  return kind == call_kind::short_read || kind == call_kind::long_read;
}

/// The latencies and failures of a store's calls. Thread-safe, and takes no lock.
class call_meter {
 public:
  /// Times one call.
  class timing {
   public:
    timing() = default;
    timing(call_meter& meter, call_kind kind, time_point began = steady_now())
        : meter_(&meter), kind_(kind), began_(began) {}

    void end(errc outcome) const {
      if (meter_ != nullptr) meter_->record(kind_, steady_now() - began_, outcome);
    }

   private:
    call_meter* meter_ = nullptr;
    call_kind kind_ = call_kind::write;
    time_point began_;
  };

  std::vector<call_metrics> report() const;

 private:
  /// Bucket N is for up to 2^N microseconds, and the last for all that is longer.
  static constexpr std::size_t buckets = 27;

  struct latencies {
    std::atomic<std::uint64_t> nanoseconds = 0;
    std::array<std::atomic<std::uint64_t>, buckets> calls{};
  };

  struct counters {
    per_core<latencies> times;
    std::array<std::atomic<std::uint64_t>, 256> failures{};
  };

  void record(call_kind kind, std::chrono::nanoseconds taken, errc outcome);

  std::array<counters, 4> by_kind_;
};

}  // namespace tablecast::detail
