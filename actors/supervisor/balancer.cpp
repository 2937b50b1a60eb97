#include "supervisor/balancer.hpp"

#include "supervisor/layout_definitions.hpp"

#include <chrono>

namespace tablecast {

future<void> balancer::run() {
  while (true) {
    co_await pause_until_tick(rules_.interval, stopping_);
    if (steady_now() < paused_until_) continue;
    // Skipping surveys keeps an idle store's cost the same for any number of ranges.
    if (!context_.nodes.is_in_cluster() && !context_.map.take_activity() &&
        steady_now() < skip_until_) {
      last_skipped_ = steady_now();
      continue;
    }
    const result<void> reviewed = co_await review().outcome();
    co_await note_outcome(no_table, "could not survey the store", reviewed.error());
  }
}

future<void> balancer::review() {
  const std::map<range_span, pool_id> moving = moving_;
  survey seen =
      co_await surveys_.load(ceil<std::chrono::milliseconds>(steady_now() - last_skipped_));
  seen = within_reach(std::move(seen));
  operations_by_pool_.clear();
  for (range_report& range : seen.ranges) {
    if (range.load) operations_by_pool_[range.pool] += range.load->operations_per_second;
    const auto found = moving.find(range.span);
    if (found == moving.end()) continue;
    range.is_moving = true;
    // The target may have gone out of reach since.
    if (std::ranges::count(seen.pools, found->second, &pool_report::id) > 0)
      range.pool = found->second;
  }

  const balancing_policy::verdict verdict = policy_.review(seen);
  skip_until_ = verdict.idle_until;
  advice_.clear();
  for (const auto& [kind, table, message] : verdict.findings) {
    const auto found = context_.map.find_table(table);
    advice_.push_back({kind, found ? found->name : "", message});
  }

  // A move takes long, and the policy limits how many are under way. Nor may a pool that hangs hold
  // up the others for long.
  const time_point patient_until = steady_now() + std::chrono::seconds(5);
  for (const decision& each : verdict.decisions) {
    const future<void> done = carry_out(&seen, each);
    if (each.kind != event_kind::move) co_await done.ready_by(patient_until);
  }
}

future<void> balancer::carry_out(const survey* seen, decision decided) {
  const bool is_move = decided.kind == event_kind::move;
  if (is_move) moving_.emplace(decided.span, decided.target);
  const result<void> outcome = co_await send_decision(context_, *seen, decided, /*may_wait=*/false)
                                   .cancelled_by(stopping_)
                                   .outcome();
  if (is_move) moving_.erase(decided.span);
  const std::string action = is_move ? "move a range" : std::string(to_string(decided.kind));
  co_await note_outcome(decided.span.shard.table, "could not " + action, outcome.error());
}

future<void> balancer::note_outcome(table_id table, std::string action, const error& outcome) {
  if (is_worth_reporting(outcome))
    paused_until_ = steady_now() + (intervals_paused_after_failure * rules_.interval);
  return context_.report_failure(table, std::move(action), outcome);
}

}  // namespace tablecast
