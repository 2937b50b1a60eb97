#include "supervisor/policy.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast {
namespace {

/// Writing this many bytes costs a pool about as much as one more operation.
constexpr double bytes_per_operation = 4096;

/// Merges each stretch of the run that is on one pool.
void plan_merges(const survey& seen, std::size_t first, std::size_t end, const std::string& reason,
                 std::vector<range_state>& states, std::vector<decision>& out) {
  for (std::size_t next = first; first < end; first = next) {
    while (next < end && seen.ranges[next].pool == seen.ranges[first].pool) ++next;
    if (next - first < 2) continue;
    range_span merged = seen.ranges[first].span;
    merged.end = seen.ranges[next - 1].span.end;
    out.push_back({event_kind::merge, std::move(merged), reason});
    for (std::size_t i = first; i < next; ++i) states[i].is_taken = true;
  }
}

/// Brings a run's ranges to the pool that has most of its bytes.
void gather(const survey& seen, std::size_t first, std::size_t end, const std::string& reason,
            move_planner& moves) {
  std::map<pool_id, std::uint64_t> bytes;
  for (std::size_t i = first; i < end; ++i) {
    bytes[seen.ranges[i].pool] += 1 + seen.ranges[i].stored_bytes;
  }
  const pool_id target =
      std::ranges::max_element(bytes, {}, [](const auto& each) { return each.second; })->first;
  for (std::size_t i = first; i < end; ++i) {
    if (seen.ranges[i].pool != target) moves.bring_to(i, target, "to merge: " + reason);
  }
}

}  // namespace

balancing_policy::verdict balancing_policy::review(const survey& seen) {
  const std::vector<history*> histories = update_histories(seen);
  verdict out;
  std::vector<range_state> states;
  states.reserve(histories.size());
  for (std::size_t i = 0; i < histories.size(); ++i) {
    const history& past = *histories[i];
    const time_point rests_until = past.moved_at ? *past.moved_at + rules_.move_cooldown : seen.now;
    states.push_back({past.load.value_or(0), past.load.has_value(), seen.ranges[i].is_moving,
                      rests_until > seen.now});
    if (rests_until > seen.now) out.idle_until = std::min(out.idle_until, rests_until);
    if (past.load.value_or(1) >= 1 || seen.ranges[i].is_moving) out.idle_until = seen.now;
  }

  plan_splits(seen, histories, states, out);
  if (!rules_.enabled) return out;
  const std::vector<run> runs = quiet_runs(seen, histories, states, out);
  for (const auto& [first, end] : runs) {
    plan_merges(seen, first, end, quiet_reason(), states, out.decisions);
  }

  move_planner moves(rules_, seen, std::move(states));
  moves.relieve_full_pools();
  busy_pools_ = moves.relieve_busy_pools(busy_pools_);
  for (const auto& [first, end] : runs) gather(seen, first, end, quiet_reason(), moves);
  moves.spread_hashed_tables();
  for (const decision& move : moves.decisions()) {
    histories_[move.span].moved_at = seen.now;
    out.decisions.push_back(move);
  }
  if (!out.decisions.empty()) out.idle_until = seen.now;
  return out;
}

std::vector<balancing_policy::history*> balancing_policy::update_histories(const survey& seen) {
  std::map<range_span, history> earlier = std::exchange(histories_, {});
  std::vector<history*> current;
  current.reserve(seen.ranges.size());
  for (const range_report& range : seen.ranges) {
    history past;
    const auto found = earlier.lower_bound({range.span.shard, range.span.start, ""});
    if (found != earlier.end() && found->first == range.span) {
      past = std::move(found->second);
    } else if (found != earlier.end() && found->first.first() == range.span.first()) {
      past.quiet_since = found->second.quiet_since;  // So that one merge need not delay the next.
    }
    if (range.load) {
      const double rate = range.load->operations_per_second;
      const double load = rate + (range.load->written_bytes_per_second / bytes_per_operation);
      past.load = (load + past.load.value_or(load)) / 2;
      past.quiet_since = past.quiet_since.value_or(seen.now);
      if (rate >= merge_rate()) past.quiet_since.reset();
    }
    current.push_back(
        &histories_.emplace_hint(histories_.end(), range.span, std::move(past))->second);
  }
  return current;
}

void balancing_policy::plan_splits(const survey& seen, const std::vector<history*>& histories,
                                   std::vector<range_state>& states, verdict& out) {
  std::size_t ranges = seen.ranges.size();
  std::set<table_id> refused;
  for (std::size_t i = 0; i < histories.size(); ++i) {
    auto split = splits_.review(seen.ranges[i], histories[i]->heat, out.findings);
    if (!split || !rules_.enabled || states[i].is_taken) continue;
    if (ranges + split->cuts.size() > rules_.ranges_max) {
      refused.insert(split->span.shard.table);
      continue;
    }
    ranges += split->cuts.size();
    states[i].is_taken = true;
    out.decisions.push_back(std::move(*split));
  }
  // Every shard of a hashed table sees the same sequence.
  std::set<table_id> sequential;
  std::erase_if(out.findings, [&](const finding& each) {
    return each.kind == advice_kind::sequential_keys && !sequential.insert(each.table).second;
  });
  for (const table_id table : refused) {
    out.findings.push_back({advice_kind::range_limit, table,
                            fmt::format("a range is due to split, but the store has reached "
                                        "balancing.ranges_max, which is {}",
                                        rules_.ranges_max)});
  }
}

std::vector<balancing_policy::run> balancing_policy::quiet_runs(
    const survey& seen, const std::vector<history*>& histories,
    const std::vector<range_state>& states, verdict& out) const {
  const std::uint64_t size_max = std::min(rules_.merge_size, rules_.split_size / 2);
  std::vector<run> runs;
  double load = 0;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < histories.size(); ++i) {
    const range_report& range = seen.ranges[i];
    const history& past = *histories[i];
    if (!past.load || !past.quiet_since || states[i].is_taken) continue;
    if (const time_point due = *past.quiet_since + rules_.merge_after; due > seen.now) {
      out.idle_until = std::min(out.idle_until, due);
      continue;
    }
    load += *past.load;
    bytes += range.stored_bytes;
    if (!runs.empty() && runs.back().second == i && range.may_join_previous &&
        load < merge_rate() && bytes < size_max) {
      ++runs.back().second;
    } else {
      runs.emplace_back(i, i + 1);
      load = *past.load;
      bytes = range.stored_bytes;
    }
  }
  std::erase_if(runs, [](const run& each) { return each.second - each.first < 2; });
  return runs;
}

std::string balancing_policy::quiet_reason() const {
  return fmt::format("below {:.0f} operations a second for {:g} s", merge_rate(),
                     std::chrono::duration<double>(rules_.merge_after).count());
}

double balancing_policy::merge_rate() const {
  return std::min(static_cast<double>(rules_.merge_rate),
                  static_cast<double>(rules_.split_rate) / 2);
}

}  // namespace tablecast
