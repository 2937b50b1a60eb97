#pragma once

// What the balancing policy is told, and what it answers. Plain values, so that it can be run on
// simulated load and time.

#include <tablecast/status.hpp>

#include "load_meter.hpp"
#include "pool/range.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tablecast {

struct range_report {
  range_span span;
  pool_id pool = 0;  ///< For a range that is being moved, its target.

  bool is_pinned = false;
  bool is_hashed = false;
  bool is_moving = false;

  /// Whether the supervisor may remove the boundary at its start.
  bool may_join_previous = false;

  std::uint64_t stored_bytes = 0;
  std::uint64_t queued_bytes = 0;

  /// Empty for a range that is too new to have been measured.
  std::optional<load_meter::reading> load{};

  // Looked up only for a range that is hot, and starts or ends its shard.
  std::optional<std::string> first_partition{};
  std::optional<std::string> last_partition{};

  /// Looked up only for a range that is too large.
  std::optional<std::string> middle_partition{};

  // Not for the policy.
  bool start_is_fixed = false;
  usage totals{};
};

struct pool_report {
  pool_id id = 0;
  std::string name;
  bool is_open = true;
  std::uint64_t capacity = 0;

  // Not for the policy.
  std::string directory{};
  bool is_reachable = true;
};

struct survey {
  load_meter::clock::time_point now{};
  std::vector<range_report> ranges{};  ///< In key order.
  std::vector<pool_report> pools{};
  std::vector<node_info> nodes{};
};

struct decision {
  event_kind kind = event_kind::split;
  range_span span;  ///< For a merge, all the ranges together.
  std::string reason;
  std::vector<std::string> cuts{};
  pool_id target = 0;
};

struct finding {
  advice_kind kind = advice_kind::hot_partition;
  table_id table = 0;
  std::string message;
};

}  // namespace tablecast
