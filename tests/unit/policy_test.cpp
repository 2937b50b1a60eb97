// The balancing policy on simulated time. Thresholds are the defaults unless a test names others.

#include "support/testing.hpp"
#include "unit/simulation.hpp"

#include <cmath>

namespace tablecast::testing {
namespace {

using summary = simulation::summary;

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t key_count = 1'000'000;

/// A range's rate varies by chance from one interval to the next.
constexpr double split_rate_with_noise = 2000 * 1.15;

std::uint64_t scaled(double share, std::uint64_t whole) {
  return static_cast<std::uint64_t>(share * static_cast<double>(whole));
}

workload uniform(double rate, std::uint64_t first = 0, std::uint64_t keys = key_count) {
  return {rate, [=](double /*now*/, double chance) { return first + scaled(chance, keys); }};
}

/// The key of rank N is drawn about 1/N as often as the first. The ranks are scattered.
workload zipfian(double rate) {
  return {rate, [](double /*now*/, double chance) {
            return scaled(std::pow(10'000, chance), 1) * 618'033 % key_count;
          }};
}

workload sequential(double rate, double seconds_per_key, bool ascending) {
  return {rate, [=](double now, double /*chance*/) {
            const std::uint64_t passed = scaled(now / seconds_per_key, 1);
            return ascending ? (100 * key_count) + passed : (100 * key_count) - passed;
          }};
}

workload together(const workload& a, const workload& b) {
  const double share = a.rate / (a.rate + b.rate);
  return {a.rate + b.rate, [=](double now, double chance) {
            return chance < share ? a.key(now, chance / share)
                                  : b.key(now, (chance - share) / (1 - share));
          }};
}

/// Runs until the load has caused no change for a minute, which is twice the longest wait of any
/// rule. Then it must cause none for two more.
void check_settles(simulation& store, const workload& load, std::string_view name) {
  summary first = store.run(60, load);
  double settled_after = first.last_change;
  std::size_t changes = first.all_changes();
  for (int minute = 1; minute < 4; ++minute) {
    const summary later = store.run(60, load);
    if (later.all_changes() == 0) break;
    settled_after = (60 * minute) + later.last_change;
    changes += later.all_changes();
  }
  BOOST_TEST_MESSAGE(name << ": first split after " << first.first_split.value_or(0) << " s, "
                          << changes << " changes in " << settled_after << " s, "
                          << store.ranges.size() << " ranges, busiest pool " << store.busiest_pool()
                          << " of " << load.rate);
  BOOST_TEST(first.first_split.value_or(0) <= 3);
  BOOST_TEST(store.run(120, load).all_changes() == 0U, name);
}

void check_merges_back(simulation& store, double seconds, std::size_t ranges = 1) {
  summary idle = store.run(seconds);
  BOOST_TEST_MESSAGE("merged back in " << idle.last_change << " s, with "
                                       << idle.changes[event_kind::move] << " moves");
  BOOST_TEST(store.ranges.size() == ranges);
  BOOST_TEST(store.run(60).all_changes() == 0U);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(the_policy)

BOOST_AUTO_TEST_CASE(leaves_a_modest_load_alone) {
  simulation store(4);
  const summary seen = store.run(120, uniform(1700));
  BOOST_TEST(seen.all_changes() == 0U);
  BOOST_TEST(seen.advised.empty());
}

BOOST_AUTO_TEST_CASE(spreads_a_uniform_load) {
  simulation store(4);
  check_settles(store, uniform(20'000), "uniform");
  BOOST_TEST(store.hottest_range() < split_rate_with_noise);
  BOOST_TEST(store.ranges.size() <= 20U);
  BOOST_TEST(store.busiest_pool() < 1.35 * 5000);
  check_merges_back(store, 60);
}

BOOST_AUTO_TEST_CASE(spreads_a_zipfian_load) {
  simulation store(4);
  check_settles(store, zipfian(40'000), "Zipfian");
  BOOST_TEST(store.ranges.size() <= 50U);
  BOOST_TEST(store.busiest_pool() < 1.35 * 10'000);
  BOOST_TEST(store.run(10, zipfian(40'000)).advised[advice_kind::hot_partition] == 10);
  check_merges_back(store, 90);
}

BOOST_AUTO_TEST_CASE(follows_a_shifting_hot_spot) {
  simulation store(4);
  for (std::uint64_t turn = 1; turn <= 12; ++turn) {
    const workload hot_spot = uniform(6000, turn * 370'000 % key_count, 1000);
    summary seen = store.run(20, together(hot_spot, uniform(500)));
    BOOST_TEST(seen.first_split.value() <= 3);
    BOOST_TEST(seen.advised.empty());
    BOOST_TEST(store.hottest_range() < split_rate_with_noise);
    BOOST_TEST(store.busiest_pool() < 0.6 * 6500);
    BOOST_TEST(store.ranges.size() <= 20U);
  }
  check_merges_back(store, 60);
}

BOOST_AUTO_TEST_CASE(isolates_a_single_key_once) {
  for (const std::uint64_t key : {std::uint64_t{0}, key_count / 2, key_count}) {
    simulation store(2);
    const workload load = together(uniform(5000, key, 1), uniform(400));
    summary seen = store.run(120, load);
    BOOST_TEST(seen.first_split.value() <= 3);
    BOOST_TEST(seen.changes[event_kind::split] == 1U);
    BOOST_TEST(seen.last_change < 10);
    BOOST_TEST(seen.advised[advice_kind::hot_partition] > 115);
    BOOST_TEST(seen.advised[advice_kind::sequential_keys] == 0);
    const range_span& alone = store.ranges.at({{1, 0}, simulation::key_of(key)}).report.span;
    BOOST_TEST(alone.end == next_partition(alone.start));
    check_merges_back(store, 60);
  }
}

BOOST_AUTO_TEST_CASE(does_not_chase_a_sequence) {
  for (const bool ascending : {true, false}) {
    for (const double seconds_per_key : {0.0002, 0.1, 0.4, 0.7, 1.1, 3.3, 20.0}) {
      for (const double rate : {2600, 6000}) {
        BOOST_TEST_INFO_SCOPE(rate << " a second, " << seconds_per_key << " s for each key");
        simulation store(2);
        const workload load = sequential(rate, seconds_per_key, ascending);
        // Until its first key is left behind, a slow sequence is just a hot partition.
        BOOST_TEST(store.run(25, load).changes[event_kind::split] <= 1U);
        summary seen = store.run(45, load);
        BOOST_TEST(seen.changes[event_kind::split] == 0U);
        BOOST_TEST(seen.advised[advice_kind::sequential_keys] >= 44);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(reports_a_sequence_once_for_all_of_a_tables_shards) {
  simulation store(2, 4);
  BOOST_TEST(store.run(10, sequential(20'000, 0.0002, true)).last_findings == 1U);
}

BOOST_AUTO_TEST_CASE(splits_other_load_from_a_sequence) {
  simulation store(2);
  const workload load = together(sequential(5000, 0.7, /*ascending=*/true), uniform(3000));
  store.run(30, load);
  BOOST_TEST(store.ranges.size() >= 3U);
  BOOST_TEST(store.run(60, load).changes[event_kind::split] == 0U);
}

BOOST_AUTO_TEST_CASE(splits_a_hot_spot_among_keys_that_a_sequence_wrote) {
  simulation store(2);
  store.run(20, sequential(5000, 0.001, /*ascending=*/true));
  const workload hot_spot = uniform(5000, (100 * key_count) + 15'000, 5000);
  BOOST_TEST(store.run(10, hot_spot).first_split.value() <= 3);
}

BOOST_AUTO_TEST_CASE(spreads_a_load_over_a_thousand_pools) {
  simulation store(1000, 1, {.moves_max = 64});
  for (pool_id pool = 1; pool < 1000; ++pool) {
    store.cut(pool * key_count, pool).report.may_join_previous = false;
  }
  const workload load = uniform(180'000);
  summary seen = store.run(25, load);
  BOOST_TEST_MESSAGE("1,000 pools: " << seen.all_changes() << " changes in " << seen.last_change
                                     << " s, busiest pool " << store.busiest_pool());
  BOOST_TEST(seen.first_split.value() <= 3);
  BOOST_TEST(store.busiest_pool() < split_rate_with_noise);
  BOOST_TEST(store.run(35, load).changes[event_kind::move] <= 10U);
  check_merges_back(store, 60, 1000);
}

BOOST_AUTO_TEST_CASE(relieves_a_full_pool_without_filling_another) {
  simulation store(3);
  for (std::uint64_t key = 1; key < 10; ++key) store.cut(key, 0);
  for (auto& [start, range] : store.ranges) range.report.stored_bytes = 100 * mebibyte;
  store.pools[0].capacity = 700 * mebibyte;
  store.pools[1].capacity = 150 * mebibyte;
  BOOST_TEST(store.run(120).all_changes() == 4U);
  BOOST_TEST(store.bytes_on(0) == 600 * mebibyte);
  BOOST_TEST(store.bytes_on(1) <= 100 * mebibyte);
}

BOOST_AUTO_TEST_CASE(moves_load_to_the_idlest_pool_that_has_room_for_it) {
  simulation store(3);
  store.pools[1].capacity = 10 * mebibyte;
  store.pools[2].capacity = 100 * mebibyte;
  for (const std::uint64_t key : {1000, 2000}) store.cut(key, 0);
  for (auto& [start, range] : store.ranges) range.report.stored_bytes = 20 * mebibyte;
  store.ranges.begin()->second.report.stored_bytes = 400 * mebibyte;
  BOOST_TEST(store.run(60, uniform(3000, 1000, 2000)).all_changes() == 1U);
  BOOST_TEST(store.ranges_on(2) == 1U);
}

BOOST_AUTO_TEST_CASE(splits_pinned_ranges_in_place_and_keeps_out_of_closed_pools) {
  simulation store(4);
  store.pools[3].is_open = false;
  simulation::range& pinned = store.cut(key_count / 2, 1);
  pinned.report.is_pinned = true;
  pinned.report.may_join_previous = false;
  check_settles(store, uniform(24'000), "half pinned");
  BOOST_TEST(store.hottest_range() < split_rate_with_noise);
  BOOST_TEST(store.ranges_on(2) > 0U);
  BOOST_TEST(store.ranges_on(3) == 0U);
  for (const auto& [start, range] : store.ranges) {
    BOOST_TEST(range.report.is_pinned == (range.report.pool == 1));
  }
  check_merges_back(store, 60, 2);
}

BOOST_AUTO_TEST_CASE(keeps_to_its_caps) {
  simulation store(4, 1, {.moves_max = 0, .ranges_max = 5});
  BOOST_TEST(store.run(30, uniform(20'000)).advised[advice_kind::range_limit] > 20);
  BOOST_TEST(store.ranges_on(0) == 5U);
}

BOOST_AUTO_TEST_CASE(only_advises_when_it_is_off) {
  simulation store(2, 1, {.enabled = false});
  summary seen = store.run(10, uniform(5000, 7, 1));
  BOOST_TEST(seen.all_changes() == 0U);
  BOOST_TEST(seen.advised[advice_kind::hot_partition] > 0);
}

BOOST_AUTO_TEST_CASE(gives_a_new_pool_only_its_share_of_a_hashed_table) {
  for (const double rate : {0, 600, 20'000}) {
    simulation store(3, 32);
    BOOST_TEST(store.run(10, uniform(rate)).all_changes() == 0U);
    store.add_pool();
    BOOST_TEST(store.run(90, uniform(rate)).all_changes() == 8U, "at " << rate);
    for (pool_id pool = 0; pool < 4; ++pool) BOOST_TEST(store.ranges_on(pool) == 8U);
  }
}

BOOST_AUTO_TEST_CASE(settles_with_a_skewed_load_on_a_hashed_table) {
  simulation store(4, 32);
  check_settles(store, zipfian(40'000), "Zipfian, hashed");
  BOOST_TEST(store.busiest_pool() < 1.35 * 10'000);
  check_merges_back(store, 90, 32);
  for (pool_id pool = 0; pool < 4; ++pool) BOOST_TEST(store.ranges_on(pool) == 8U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
