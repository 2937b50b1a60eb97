#include "unit/simulation.hpp"

#include "support/testing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tablecast::testing {
namespace {

constexpr table_id simulated_table = 1;
constexpr double move_seconds = 1;

void require(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(std::string("broken rule: ") + rule);
}

}  // namespace

std::size_t simulation::summary::all_changes() const {
  std::size_t total = 0;
  for (const auto& [kind, count] : changes) total += count;
  return total;
}

simulation::simulation(std::size_t pool_count, shard_id shards, const balancing_options& rules)
    : rules_(rules), shards_(shards), random_(seeded_random()) {
  while (pools.size() < pool_count) add_pool();
  for (shard_id shard = 0; shard < shards; ++shard) {
    range_report report{{{simulated_table, shard}, ""}, static_cast<pool_id>(shard % pool_count)};
    report.is_hashed = shards > 1;
    report.stored_bytes = 1 << 20;
    ranges.emplace(report.span.first(), range{report});
  }
}

std::string simulation::key_of(std::uint64_t number) {
  return fmt::format_int(number + 1'000'000'000'000).str();
}

void simulation::add_pool() {
  const auto id = static_cast<pool_id>(pools.size());
  pools.push_back({id, "pool" + std::to_string(id), true, std::uint64_t{1} << 40});
}

simulation::range& simulation::cut(std::uint64_t key, pool_id pool) {
  range& made = divide({{simulated_table, 0}, key_of(key)});
  made.report.pool = pool;
  return made;
}

simulation::summary simulation::run(double seconds, const workload& load) {
  summary seen;
  for (const double start = now_; now_ < start + seconds;) {
    play(load);
    now_ += interval_;
    const balancing_policy::verdict verdict = policy_.review(take_survey());
    for (const decision& each : verdict.decisions) {
      carry_out(each);
      ++seen.changes[each.kind];
      seen.last_change = now_ - start;
      if (each.kind == event_kind::split && !seen.first_split) seen.first_split = now_ - start;
    }
    seen.last_findings = verdict.findings.size();
    std::set<advice_kind> kinds;
    for (const finding& each : verdict.findings) kinds.insert(each.kind);
    for (const advice_kind kind : kinds) seen.advised[kind] += interval_;
  }
  return seen;
}

void simulation::play(const workload& load) {
  const auto chance = [&] { return static_cast<double>(random_() >> 11) * 0x1p-53; };
  const auto gap = [&] { return -std::log1p(-chance()) / load.rate; };
  if (load.rate == 0) return;
  for (double time = now_ + gap(); time < now_ + interval_; time += gap()) {
    const std::uint64_t number = load.key(time, chance());
    const position key{{simulated_table, static_cast<shard_id>(number % shards_)}, key_of(number)};
    range_at(key).meter->record(key.partition_key, 1, 100);
    auto& [least, greatest] = edges_.try_emplace(key.shard.shard, number, number).first->second;
    least = std::min(least, number);
    greatest = std::max(greatest, number);
  }
}

survey simulation::take_survey() {
  survey seen{time_at(now_), {}, pools};
  for (auto& [start, each] : ranges) {
    each.report.is_moving = each.arrives_at > now_;
    range_report& report = seen.ranges.emplace_back(each.report);
    report.load = each.meter->take(seen.now, time_at(now_ - interval_), rules_.interval / 2);
    each.rate = report.load.value().operations_per_second;
    if (each.rate <= static_cast<double>(rules_.split_rate)) continue;
    const auto [least, greatest] = edges_.at(start.shard.shard);
    if (report.span.start.empty()) report.first_partition = key_of(least);
    if (report.span.end == end_of_keys) report.last_partition = key_of(greatest);
  }
  return seen;
}

void simulation::carry_out(const decision& decided) {
  range& first = ranges.at(decided.span.first());
  require(!first.report.is_moving, "a range that is moving is left alone");
  if (decided.kind == event_kind::merge) return merge(decided.span);
  require(first.report.span == decided.span, "a split or move is of one whole range");
  if (decided.kind == event_kind::move) return move(first, decided.target);
  for (const std::string& key : decided.cuts) {
    require(decided.span.contains(key), "a cut is inside its range");
    divide({decided.span.shard, key});
  }
  require(ranges.size() <= rules_.ranges_max, "splits keep to ranges_max");
}

simulation::range& simulation::range_at(const position& key) {
  return std::prev(ranges.upper_bound(key))->second;
}

simulation::range& simulation::divide(const position& at) {
  range& left = range_at(at);
  require(left.report.span.first() != at, "a cut leaves something before it");
  left.report.stored_bytes /= 2;
  left.meter = std::make_shared<load_meter>();
  range right{left.report};
  right.report.span.start = left.report.span.end = at.partition_key;
  right.report.may_join_previous = true;
  return ranges.emplace(at, std::move(right)).first->second;
}

void simulation::merge(const range_span& span) {
  const auto first = ranges.find(span.first());
  range_report& merged = first->second.report;
  first->second.meter = std::make_shared<load_meter>();
  while (merged.span != span) {
    const range_report next = ranges.extract(std::next(first)).mapped().report;
    require(next.may_join_previous && !next.is_moving, "a merge removes only free boundaries");
    require(next.pool == merged.pool, "a merge is inside one pool");
    merged.span.end = next.span.end;
    merged.stored_bytes += next.stored_bytes;
  }
}

void simulation::move(range& moved, pool_id target) {
  require(!moved.report.is_pinned, "a pinned range stays");
  require(pools.at(target).is_open && target != moved.report.pool,
          "a move is to another open pool");
  moved.report.pool = target;
  moved.arrives_at = now_ + move_seconds;
  const auto is_moving = [&](const auto& each) { return each.second.arrives_at > now_; };
  require(std::cmp_less_equal(std::ranges::count_if(ranges, is_moving), rules_.moves_max),
          "moves keep to moves_max");
}

double simulation::hottest_range() const {
  double hottest = 0;
  for (const auto& [start, each] : ranges) hottest = std::max(hottest, each.rate);
  return hottest;
}

double simulation::busiest_pool() const {
  std::vector<double> rates(pools.size());
  for (const auto& [start, each] : ranges) rates[each.report.pool] += each.rate;
  return std::ranges::max(rates);
}

std::size_t simulation::ranges_on(pool_id pool) const {
  return std::ranges::count(ranges, pool, [](const auto& each) { return each.second.report.pool; });
}

std::uint64_t simulation::bytes_on(pool_id pool) const {
  std::uint64_t bytes = 0;
  for (const auto& [start, each] : ranges) {
    if (each.report.pool == pool) bytes += each.report.stored_bytes;
  }
  return bytes;
}

load_meter::clock::time_point simulation::time_at(double seconds) const {
  return start_ + round<load_meter::clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace tablecast::testing
