#pragma once

#include "protocol/node_context.hpp"

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace tablecast {

/// This node's pools, and its ranges that start in the region. `measure` fills in each report. It
/// reads the disk.
survey survey_own(const node_context& context, const region& keys,
                  const std::function<void(const range_map::range_ptr&, range_report&)>& measure);

/// Without the pools that are out of reach, and their ranges.
survey within_reach(survey seen);

/// Puts together what all nodes say of their ranges and tables. For a node that does not answer, it
/// gives what that one last said. Thread-safe.
class cluster_surveys {
 public:
  explicit cluster_surveys(const node_context& context) : context_(context) {}

  /// With sizes, and no load.
  future<survey> layout(region keys = region::everything());

  /// With load. It ends the ranges' intervals.
  future<survey> load(std::chrono::milliseconds busy_for);

  /// A node that does not answer makes the counts inexact.
  future<statistics_by_table> statistics();

  /// The sum of the estimates of the nodes that answer.
  future<std::uint64_t> stored_bytes(column in, key_interval keys);

 private:
  future<survey> combine(std::map<std::string, future<survey>> replies, region keys);
  void add_missing_pools(survey& seen, const region& keys);

  const node_context context_;
  std::mutex mutex_;
  std::map<pool_id, std::map<range_span, std::uint64_t>> last_bytes_;
  std::map<std::string, statistics_by_table> last_statistics_;
};

}  // namespace tablecast
