#pragma once

#include <tablecast/options.hpp>

#include "balancer/survey.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// What is remembered of a range's heat from one interval to the next.
struct heat_history {
  /// The last interval's sample, sorted. Empty unless the range was hot in it.
  std::vector<std::string> keys;

  /// For how many intervals in a row the load has moved on from where it was.
  int drifting_intervals = 0;
};

/// Decides whether and where to split a range, and notices load that no split can spread.
class split_policy {
 public:
  explicit split_policy(const balancing_options& rules) : rules_(rules) {}

  /// Call once for each range and interval.
  std::optional<decision> review(const range_report& range, heat_history& history,
                                 std::vector<finding>& findings);

 private:
  std::optional<decision> review_load(const range_report& range, heat_history& history,
                                      std::vector<finding>& findings);
  std::optional<decision> isolate(const range_report& range, const std::string& key, double rate,
                                  std::vector<finding>& findings);

  const balancing_options& rules_;

  /// For each shard, where its load last stood at the edge of its data. A hot partition that is the
  /// new edge beyond that is the next of a sequence, however slowly that advances.
  std::map<shard_ref, std::string> last_edges_;
};

}  // namespace tablecast
