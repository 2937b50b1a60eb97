#pragma once

#include <tablecast/options.hpp>

#include "protocol/survey.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// What is remembered of a range's heat from one interval to the next.
struct heat_history {
  /// The last interval's sample, sorted. Empty unless the range was hot in it.
  std::vector<std::string> keys;

  /// The edges of the shard's data at the end of the last interval, if they were looked up.
  std::optional<std::string> first_partition;
  std::optional<std::string> last_partition;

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
  bool follows_an_edge(shard_ref shard, const heat_history& earlier,
                       const std::vector<std::string>& keys);

  const balancing_options& rules_;

  /// For each shard, where its load stood when it reached an edge of the data. Load that is at the
  /// edge and beyond that is a sequence, however slowly it advances.
  std::map<shard_ref, std::string> origins_;
};

}  // namespace tablecast
