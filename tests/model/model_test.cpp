#include "model/history.hpp"
#include "model/races.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

/// Syncing is the crash tests' subject, and would make these ten times as slow.
scenario unsplit() { return {.settings = {.durability = durability::buffered}}; }

/// Ranges that start at a key, just after one, and where there is none.
scenario presplit() {
  scenario setup = unsplit();
  setup.layout.split_points = {" ", "a", "a ", "aa", "b", "c", "d", "\uffff"};
  setup.settings.threads = 3;
  return setup;
}

/// Pages that end for want of work, often with nothing on them.
scenario starved(scenario setup) {
  setup.settings.page_work = 3;
  return setup;
}

/// Other tables come and go, with the same keys.
scenario with_neighbours(scenario setup) {
  setup.disturb = [](const store& tables, random_engine& random) {
    const table neighbour = tables.ensure_table("neighbour").value();
    neighbour.insert_or_replace({awkward_key(random), awkward_key(random)}).value();
    if (one_in(random, 50)) tables.drop_table("neighbour").value();
  };
  return setup;
}

void check_history(const scenario& setup) {
  const scratch_directory directory;
  history::tally seen = history(directory.path(), setup, seeded_random()()).run(2000);
  for (const errc code : {errc::ok, errc::not_found, errc::already_exists, errc::etag_mismatch,
                          errc::condition_failed, errc::overflow, errc::type_mismatch}) {
    BOOST_TEST(seen.writes[code] > 0U, "writes that end as " << code);
  }
  BOOST_TEST(seen.plans.size() == 6U, "every kind of access");
  BOOST_TEST(seen.kinds_applied.size() == 10U, "every kind of operation");
  BOOST_TEST(seen.conditions_met.size() == 10U, "a condition on every kind of operation");
  BOOST_TEST(seen.steps_applied.size() == 5U, "every kind of step");
  for (const char* name : {"in", "exists", "between"}) BOOST_TEST(seen.shorthands[name] > 0U, name);
  for (const std::size_t columns : {0U, 1U, 2U}) {
    BOOST_TEST(seen.rows_by_order_columns[columns] > 0U, "an order of " << columns << " columns");
  }
  BOOST_TEST(seen.entities_returned > 0U);
  BOOST_TEST(seen.loops > 0U);
  BOOST_TEST(seen.transactions_undone > 0U);
  BOOST_TEST(seen.pages_resumed > 0U);
}

void check_race(auto race, const scenario& setup) {
  const scratch_directory directory;
  const race_size size;
  BOOST_TEST(race(directory.path(), setup, size, seeded_random()()) ==
             size.writers * size.writes_each);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(agrees_with_a_map)

BOOST_AUTO_TEST_CASE(in_one_range) { check_history(unsplit()); }
BOOST_AUTO_TEST_CASE(in_many_ranges) { check_history(presplit()); }
BOOST_AUTO_TEST_CASE(in_short_pages) { check_history(starved(presplit())); }
BOOST_AUTO_TEST_CASE(beside_other_tables) { check_history(with_neighbours(starved(unsplit()))); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(racing_updates_lose_nothing) {
  check_race(race_counters, scenario());
  check_race(race_counters, with_neighbours(presplit()));
}

BOOST_AUTO_TEST_CASE(readers_never_see_half_a_transaction) {
  check_race(race_transactions, scenario());
  check_race(race_transactions, with_neighbours(presplit()));
}

}  // namespace tablecast::testing
