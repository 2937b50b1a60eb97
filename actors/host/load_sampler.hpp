#pragma once

#include "protocol/node_context.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace tablecast {

/// Takes surveys of this node with load, each of which ends the ranges' intervals. It reads the
/// disk. Not thread-safe.
class load_sampler {
 public:
  explicit load_sampler(const node_context& context) : context_(context) {}

  /// The node was idle until `idle_until`.
  survey take(time_point idle_until);

 private:
  /// Asking RocksDB about every range in every interval would cost too much.
  struct size_estimate {
    time_point taken_at{};
    std::uint64_t written_bytes = 0;
    std::uint64_t stored_bytes = 0;
    std::optional<std::string> middle_partition{};
  };

  size_estimate estimate_size(const range_map::range_ptr& range, time_point now);

  const node_context context_;
  const balancing_options& rules_ = context_.settings.balancing;
  std::map<range_span, size_estimate> sizes_;
};

}  // namespace tablecast
