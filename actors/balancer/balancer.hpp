#pragma once

#include <tablecast/options.hpp>

#include "balancer/policy.hpp"
#include "balancer/surveyor.hpp"
#include "support/ticker.hpp"
#include "support/worker_pool.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace tablecast {

/// The supervisor's thread, since its work waits for disks. Once an interval it surveys the store
/// and carries out what the policy decides. Moves run on threads of their own.
class balancer {
 public:
  balancer(node& store, const balancing_options& rules);

  /// Waits for the moves under way, so close the store's reservations first.
  ~balancer();

  /// From the last survey.
  std::vector<advice> current_advice() const;

 private:
  using clock = load_meter::clock;

  void tick();
  void review();
  void start_move(const decision& move);
  void start_settling();

  /// Records a failure as an event, and pauses all changes for a while.
  void attempt(table_id table, std::string_view what, const std::function<void()>& work);
  std::string name_of(table_id table) const;

  node& store_;
  const balancing_options rules_;
  surveyor surveyor_{store_, rules_};
  balancing_policy policy_{rules_};
  clock::time_point skip_until_{};
  clock::time_point last_skipped_{};

  mutable std::mutex mutex_;
  bool is_settling_ = false;
  clock::time_point paused_until_{};
  std::map<range_span, pool_id> moving_;
  std::vector<advice> advice_;

  worker_pool movers_{rules_.moves_max + 1};
  std::optional<ticker> ticker_;
};

}  // namespace tablecast
