#pragma once

// Between the policy and the store: what it sees, and what becomes of its decisions.

#include "admin/ranges.hpp"
#include "balancer/survey.hpp"
#include "supervisor/node.hpp"

#include <map>

namespace tablecast {

/// The pools, and the ranges that start in the region, with their sizes and no load: of this node,
/// and of all nodes.
survey survey_own_layout(const node& store, const region& keys);
survey survey_layout(const node& store, const region& keys = region::everything());

/// Without the pools that are out of reach, and their ranges.
survey within_reach(survey seen);

/// Takes surveys with load, each of which ends the ranges' intervals.
class surveyor {
 public:
  using time_point = load_meter::clock::time_point;

  surveyor(const node& store, const balancing_options& rules) : store_(store), rules_(rules) {}

  /// Of all nodes that can be reached. The store was idle until `idle_until`.
  survey take(time_point idle_until);
  survey take_own(time_point idle_until);

 private:
  /// Asking RocksDB about every range in every interval would cost too much.
  struct size_estimate {
    time_point taken_at{};
    std::uint64_t written_bytes = 0;
    std::uint64_t stored_bytes = 0;
    std::optional<std::string> middle_partition{};
  };

  size_estimate estimate_size(const range_map::range_ptr& range, time_point now);

  const node& store_;
  const balancing_options& rules_;
  std::map<range_span, size_estimate> sizes_;
};

/// Does nothing if the layout or the settings have changed since the survey.
void carry_out(node& store, const decision& decided, patience when_taken);
void carry_out_here(node& store, const decision& decided, patience when_taken);

}  // namespace tablecast
