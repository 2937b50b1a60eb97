// The histories and races of model_test.cpp, under each strategy, while the layout changes.

#include "model/followers.hpp"
#include "model/history.hpp"
#include "model/races.hpp"
#include "model/reshaping.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Some lack the delimiter, and some sort between a tenant and its delimited keys.
std::string tenant_key(random_engine& random) {
  static constexpr std::array tenants = {"", "a", "a!", "é"};
  static constexpr std::array endings = {"", "-", "-1", "-é-1"};
  const std::string tenant = pick(random, tenants);
  return tenant + pick(random, endings);
}

scenario on_pools(std::size_t pools, table_options layout) {
  scenario setup{.settings = {.durability = durability::buffered,
                              .memory_budget = 16 << 20,
                              .threads = 3,
                              .page_work = 40},
                 .layout = std::move(layout)};
  if (setup.layout.shard_key != shard_key_rule()) setup.partition_key = tenant_key;
  for (std::size_t i = 0; i < pools; ++i) setup.settings.pools.push_back({std::to_string(i)});
  return setup;
}

table_options hashed(shard_key_rule rule = {}) { return {sharding::hash, std::move(rule), 5}; }
table_options looked_up(shard_key_rule rule = {}) { return {sharding::lookup, std::move(rule)}; }

/// Thresholds so low that the least load crosses them.
scenario restless(scenario setup) {
  setup.settings.balancing = {.interval = 10ms,
                              .split_rate = 150,
                              .merge_rate = 75,
                              .merge_after = 0s,
                              .busy_rate = 1,
                              .busy_percent = 1,
                              .move_cooldown = 0s};
  return setup;
}

void check_reshaped_history(scenario setup) {
  reshaper changes(setup);
  setup.disturb = [&](const store& tables, random_engine& random) {
    if (one_in(random, 3)) changes.reshape(tables, random);
  };
  const scratch_directory directory;
  history::tally seen = history(directory.path(), setup, seeded_random()()).run(400);
  BOOST_TEST(seen.writes[errc::ok] > 0U);
  BOOST_TEST(seen.pages_resumed > 0U);
  BOOST_TEST(changes.events_of(event_kind::split) > 0U);
  BOOST_TEST(changes.events_of(event_kind::merge) > 0U);
  BOOST_TEST((changes.events_of(event_kind::move) > 0) == (setup.settings.pools.size() > 1));
}

/// Races again until the layout has changed in each way, since a fast race may end first.
void check_races(scenario setup, bool by_hand = true) {
  random_engine seeds = seeded_random();
  for (const auto race : {race_counters, race_transactions}) {
    std::map<event_kind, std::size_t> events;
    const auto race_once = [&] {
      reshaper changes(setup);
      setup.disturb = [&](const store& tables, random_engine& random) {
        by_hand ? changes.reshape(tables, random) : changes.observe(tables);
      };
      const scratch_directory directory;
      const race_size size;
      BOOST_TEST(race(directory.path(), setup, size, seeds()) == size.writers * size.writes_each);
      for (const event_kind kind : {event_kind::split, event_kind::move}) {
        events[kind] += changes.events_of(kind);
      }
      return events[event_kind::split] > 0 &&
             (events[event_kind::move] > 0 || setup.settings.pools.size() == 1);
    };
    BOOST_TEST(eventually(race_once));
  }
}

void check_followers(scenario setup) {
  setup.settings.upkeep.interval = 10ms;
  reshaper changes(setup);
  follower_model followers(setup);
  setup.disturb = [&](const store& tables, random_engine& random) {
    if (one_in(random, 8)) changes.reshape(tables, random);
    followers.step(tables, random);
  };
  const scratch_directory directory;
  history(directory.path(), setup, seeded_random()()).run(800);
  BOOST_TEST(followers.seen().named_rows > 0U);
  BOOST_TEST(followers.seen().planned_rows > 0U);
  BOOST_TEST(followers.seen().range_rows > 0U);
  BOOST_TEST(followers.seen().ordered_rows > 0U);
  BOOST_TEST(followers.seen().groups > 0U);
  BOOST_TEST(followers.seen().extremes > 0U);
  BOOST_TEST(followers.seen().replacements > 0U);
  BOOST_TEST(followers.seen().changes > 0U);
}

void check_racing_followers(scenario setup) {
  setup.settings.upkeep.interval = 10ms;
  setup.settings.page_work = options().page_work;  // Only a whole page shows what it lacks.
  reshaper changes(setup);
  setup.disturb = [&](const store& tables, random_engine& random) {
    changes.reshape(tables, random);
  };
  const scratch_directory directory;
  const race_size size;
  BOOST_TEST(race_followers(directory.path(), setup, size, seeded_random()()) ==
             size.writers * size.writes_each);
}

void check(const scenario& setup) {
  check_reshaped_history(setup);
  check_races(setup);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(no_layout_changes_an_answer)

BOOST_AUTO_TEST_CASE(by_range_on_one_pool) { check(on_pools(1, {})); }
BOOST_AUTO_TEST_CASE(by_range) { check(on_pools(3, {})); }

BOOST_AUTO_TEST_CASE(by_hash_on_one_pool) { check(on_pools(1, hashed(shard_key_rule::first(1)))); }
BOOST_AUTO_TEST_CASE(by_hash) { check(on_pools(3, hashed())); }
BOOST_AUTO_TEST_CASE(by_hash_of_a_prefix) {
  check(on_pools(2, hashed(shard_key_rule::before_first("-"))));
}

BOOST_AUTO_TEST_CASE(by_lookup_on_one_pool) {
  check(on_pools(1, looked_up(shard_key_rule::last(1))));
}
BOOST_AUTO_TEST_CASE(by_lookup) { check(on_pools(3, looked_up())); }
BOOST_AUTO_TEST_CASE(by_lookup_of_a_prefix) {
  check(on_pools(3, looked_up(shard_key_rule::before_first("-"))));
}
BOOST_AUTO_TEST_CASE(by_lookup_of_a_suffix) {
  check(on_pools(3, looked_up(shard_key_rule::after_last("-"))));
}

BOOST_AUTO_TEST_CASE(by_the_balancer) { check_races(restless(on_pools(3, {})), /*by_hand=*/false); }
BOOST_AUTO_TEST_CASE(by_the_balancer_and_by_hand) {
  check(restless(on_pools(3, hashed())));
  check(restless(on_pools(3, looked_up(shard_key_rule::first(1)))));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(indexes_views_and_the_feed_agree_with_a_scan)

BOOST_AUTO_TEST_CASE(by_range) { check_followers(on_pools(3, {})); }
BOOST_AUTO_TEST_CASE(by_hash) { check_followers(restless(on_pools(2, hashed()))); }
BOOST_AUTO_TEST_CASE(by_lookup_of_a_prefix) {
  check_followers(on_pools(3, looked_up(shard_key_rule::before_first("-"))));
}
BOOST_AUTO_TEST_CASE(by_lookup_of_a_suffix) {
  check_followers(on_pools(2, looked_up(shard_key_rule::after_last("-"))));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(indexes_views_and_the_feed_race_their_writers)

BOOST_AUTO_TEST_CASE(by_range) { check_racing_followers(on_pools(3, {})); }
BOOST_AUTO_TEST_CASE(by_hash_with_synced_writes) {
  scenario setup = restless(on_pools(2, hashed()));
  setup.settings.durability = durability::synced;
  check_racing_followers(setup);
}
BOOST_AUTO_TEST_CASE(by_lookup_of_a_suffix) {
  check_racing_followers(on_pools(2, looked_up(shard_key_rule::after_last("-"))));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
