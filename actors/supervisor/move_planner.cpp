#include "supervisor/move_planner.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tablecast {
namespace {

/// The candidate with the least `rank` among those that `fits`, or null.
template <class Candidates>
auto* best_of(Candidates& candidates, auto fits, auto rank) {
  decltype(&*candidates.begin()) best = nullptr;
  for (auto& each : candidates) {
    if (fits(each) && (best == nullptr || rank(each) < rank(*best))) best = &each;
  }
  return best;
}

double percent_of(std::uint64_t whole, std::uint64_t percent) {
  return static_cast<double>(whole) * static_cast<double>(percent) / 100;
}

}  // namespace

move_planner::move_planner(const balancing_options& rules, const survey& seen,
                           std::vector<range_state> states)
    : rules_(rules), survey_(seen), states_(std::move(states)), moves_left_(rules.moves_max) {
  for (const pool_report& each : seen.pools) pools_[each.id].report = &each;
  double open_load = 0;
  for (std::size_t i = 0; i < seen.ranges.size(); ++i) {
    const range_report& range = seen.ranges[i];
    pool_state& home = pools_.at(range.pool);
    home.load += states_[i].load;
    home.stored_bytes += range.stored_bytes;
    home.queued_bytes += range.queued_bytes;
    home.is_measured = home.is_measured && states_[i].is_measured;
    home.ranges.push_back(i);
    if (home.report->is_open) open_load += states_[i].load;
    if (range.is_moving && moves_left_ > 0) --moves_left_;
  }
  const auto open_pools = std::ranges::count_if(seen.pools, &pool_report::is_open);
  busy_load_ =
      std::max(static_cast<double>(rules.busy_rate), open_load / static_cast<double>(open_pools) *
                                                         percent_of(1, 100 + rules.busy_percent));
}

bool move_planner::can_move(std::size_t range) const {
  const range_report& report = survey_.ranges[range];
  return moves_left_ > 0 && !report.is_pinned && !report.is_moving && !states_[range].is_taken;
}

// A tenth short of full, so that a pool that has just been relieved is not filled again.
bool move_planner::has_room(const pool_state& target, std::size_t range) const {
  const std::uint64_t bytes = target.stored_bytes + survey_.ranges[range].stored_bytes;
  return target.report->is_open &&
         static_cast<double>(bytes) <
             0.9 * percent_of(target.report->capacity, rules_.full_percent);
}

bool move_planner::stays_calm(const pool_state& target, std::size_t range) const {
  constexpr double negligible_load = 1;
  const range_state& moved = states_[range];
  return moved.is_measured &&
         (moved.load < negligible_load || target.load + moved.load <= busy_load_);
}

void move_planner::relieve_full_pools() {
  for (auto& [id, full] : pools_) {
    const double limit = percent_of(full.report->capacity, rules_.full_percent);
    if (static_cast<double>(full.stored_bytes) <= limit) continue;
    std::vector<std::size_t> largest_first = full.ranges;
    std::ranges::sort(largest_first, std::greater(),
                      [&](std::size_t i) { return survey_.ranges[i].stored_bytes; });
    for (const std::size_t range : largest_first) {
      if (static_cast<double>(full.stored_bytes) <= limit) break;
      if (!can_move(range) || survey_.ranges[range].stored_bytes == 0) continue;
      auto* target = best_of(
          pools_, [&](const auto& each) { return has_room(each.second, range); },
          [&](const auto& each) {
            return std::pair(!stays_calm(each.second, range), each.second.stored_bytes);
          });
      if (target == nullptr) continue;
      move(range, target->second,
           fmt::format("{} is full, with {} of {}", full.report->name,
                       describe_bytes(full.stored_bytes), describe_bytes(full.report->capacity)));
    }
  }
}

std::set<pool_id> move_planner::relieve_busy_pools(const std::set<pool_id>& were_busy) {
  std::set<pool_id> are_busy;
  std::vector<pool_state*> busiest_first;
  for (auto& [id, each] : pools_) {
    if (each.load <= busy_load_) continue;
    are_busy.insert(id);
    if (were_busy.contains(id) && each.is_measured) busiest_first.push_back(&each);
  }
  std::ranges::sort(busiest_first, std::greater(), &pool_state::load);
  for (pool_state* busy : busiest_first) {
    while (moves_left_ > 0 && busy->load > busy_load_ && relieve(*busy)) continue;
  }
  return are_busy;
}

bool move_planner::relieve(pool_state& busy) {
  // A pool with a longer queue is short of something, whatever its rate.
  constexpr std::uint64_t long_queue_bytes = 1 << 20;
  const auto idlest_that = [&](auto suits) -> pool_state* {
    const auto can_help = [&](const auto& each) {
      const pool_state& pool = each.second;
      return pool.is_measured && suits(pool) &&
             pool.queued_bytes <= std::max(busy.queued_bytes, long_queue_bytes);
    };
    auto* found = best_of(pools_, can_help, [](const auto& each) { return each.second.load; });
    return found == nullptr ? nullptr : &found->second;
  };
  const pool_state* idlest =
      idlest_that([](const pool_state& each) { return each.report->is_open; });
  if (idlest == nullptr) return false;

  // Half of the gap would level the two. Much more would only swap their places, and much less is
  // not worth a move.
  const auto helps = [&](std::size_t range, const pool_state& target) {
    const double gap = busy.load - target.load;
    const double least =
        std::min(gap / 20, busy.load / static_cast<double>(busy.ranges.size()) / 2);
    return states_[range].load > least && states_[range].load < 0.75 * gap;
  };
  std::vector<std::size_t> best_first = busy.ranges;
  std::erase_if(best_first, [&](std::size_t i) {
    return !can_move(i) || states_[i].is_resting || !helps(i, *idlest);
  });
  std::ranges::sort(best_first, {}, [&](std::size_t i) {
    return std::pair(std::abs(states_[i].load - ((busy.load - idlest->load) / 2)), i);
  });
  for (const std::size_t range : best_first) {
    pool_state* target = idlest_that([&](const pool_state& each) { return has_room(each, range); });
    if (target == nullptr || !helps(range, *target)) continue;
    move(range, *target,
         fmt::format("{} has a load of {:.0f} a second, and {} of {:.0f}", busy.report->name,
                     busy.load, target->report->name, target->load));
    return true;
  }
  return false;
}

void move_planner::spread_hashed_tables() {
  const std::vector<range_report>& ranges = survey_.ranges;
  for (std::size_t first = 0, end = 0; first < ranges.size(); first = end) {
    const table_id table = ranges[first].span.shard.table;
    while (end < ranges.size() && ranges[end].span.shard.table == table) ++end;
    if (ranges[first].is_hashed) spread(first, end);
  }
}

void move_planner::spread(std::size_t first, std::size_t end) {
  std::map<shard_id, double> pieces;
  for (std::size_t i = first; i < end; ++i) ++pieces[survey_.ranges[i].span.shard.shard];
  const auto weight = [&](std::size_t i) { return 1 / pieces[survey_.ranges[i].span.shard.shard]; };

  std::map<pool_id, double> shards;
  std::vector<std::size_t> candidates;
  for (std::size_t i = first; i < end; ++i) {
    shards[survey_.ranges[i].pool] += weight(i);
    candidates.push_back(i);
  }
  while (moves_left_ > 0) {
    auto* emptiest = best_of(
        pools_, [&](const auto& each) { return has_room(each.second, first); },
        [&](const auto& each) { return shards[each.first]; });
    if (emptiest == nullptr) return;
    auto& [target_id, target] = *emptiest;
    const double fewest = shards[target_id];
    const auto evens_out = [&, &target = target](std::size_t i) {
      return can_move(i) && !states_[i].is_resting && has_room(target, i) &&
             stays_calm(target, i) && shards[survey_.ranges[i].pool] > fewest + 1.001;
    };
    const std::size_t* chosen = best_of(candidates, evens_out, [&](std::size_t i) {
      return std::pair(-shards[survey_.ranges[i].pool], -weight(i));
    });
    if (chosen == nullptr) return;
    shards[survey_.ranges[*chosen].pool] -= weight(*chosen);
    shards[target_id] += weight(*chosen);
    move(*chosen, target, target.report->name + " has less than its share of the shards");
  }
}

void move_planner::bring_to(std::size_t range, pool_id target, const std::string& reason) {
  pool_state& to = pools_.at(target);
  if (can_move(range) && has_room(to, range) && stays_calm(to, range)) move(range, to, reason);
}

void move_planner::move(std::size_t range, pool_state& target, std::string reason) {
  const range_report& moved = survey_.ranges[range];
  pool_state& source = pools_.at(moved.pool);
  source.load -= states_[range].load;
  target.load += states_[range].load;
  source.stored_bytes -= moved.stored_bytes;
  target.stored_bytes += moved.stored_bytes;
  states_[range].is_taken = true;
  --moves_left_;
  decisions_.push_back({event_kind::move, moved.span, std::move(reason), {}, target.report->id});
}

}  // namespace tablecast
