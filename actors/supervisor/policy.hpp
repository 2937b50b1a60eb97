#pragma once

#include <tablecast/options.hpp>

#include "protocol/survey.hpp"
#include "supervisor/move_planner.hpp"
#include "supervisor/split_policy.hpp"

#include <map>
#include <set>
#include <vector>

namespace tablecast {

/// Decides which ranges to split, merge and move. Its answers depend on the surveys that it has
/// been shown, and on nothing else.
class balancing_policy {
 public:
  using time_point = load_meter::clock::time_point;

  struct verdict {
    std::vector<decision> decisions{};  ///< No two concern the same range.
    std::vector<finding> findings{};

    /// If nothing happens to the store, there is no need for another survey before this.
    time_point idle_until = time_point::max();
  };

  explicit balancing_policy(const balancing_options& rules) : rules_(rules) {}

  /// Call once an interval.
  verdict review(const survey& seen);

 private:
  struct history {
    std::optional<double> load;
    std::optional<time_point> quiet_since;
    std::optional<time_point> moved_at;
    heat_history heat;
  };

  /// Ranges, by their indexes in the survey, that could be one.
  using run = std::pair<std::size_t, std::size_t>;

  std::vector<history*> update_histories(const survey& seen);
  void plan_splits(const survey& seen, const std::vector<history*>& histories,
                   std::vector<range_state>& states, verdict& out);
  std::vector<run> quiet_runs(const survey& seen, const std::vector<history*>& histories,
                              const std::vector<range_state>& states, verdict& out) const;
  std::string quiet_reason() const;
  double merge_rate() const;

  const balancing_options rules_;
  split_policy splits_{rules_};
  std::map<range_span, history> histories_;
  std::set<pool_id> busy_pools_;
};

}  // namespace tablecast
