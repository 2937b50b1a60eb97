#pragma once

#include <tablecast/status.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace tablecast::examples {

/// A range-sharded table's load and layout over time.
struct heat_map {
  struct frame {
    /// Operations a second, for each of the keys.
    std::vector<double> rates;
    std::vector<range_info> ranges;
  };

  /// PartitionKeys, in order.
  std::vector<std::string> keys;
  std::vector<std::string> pools;
  std::chrono::duration<double> frame_length;
  std::vector<frame> frames{};
};

/// Two charts of key against time, with the ranges' boundaries: the load, and the pools.
std::string to_svg(const heat_map& shown);

}  // namespace tablecast::examples
