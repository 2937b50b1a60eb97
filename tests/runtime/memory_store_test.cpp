// The store and the clock that users test their own services with.

#include "rig.hpp"

#include <filesystem>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(store_in_memory)

BOOST_AUTO_TEST_CASE(has_pools_indexes_and_a_feed_and_touches_no_file) {
  const scratch_directory directory;
  const store db = store::open_in_memory({.memory_budget = 16 << 20}).value();
  const table films = db.create_table("films", {.split_points = {"5"}}).value();
  films.enable_feed().value();
  films.create_index("by-row", {{"RowKey"}}).value();
  // That is several times what the write buffers hold.
  for (int n = 0; n < 1000; ++n) films.insert(sized_entity(std::to_string(n), "r", 30'000)).value();
  db.admin().add_pool({.name = "second", .directory = directory.path() / "second"}).value();
  db.admin().move("films", {"5"}, "second").value();
  db.admin().drain_pool("second").value();

  BOOST_TEST(films.query({}, {.select = {"RowKey"}, .index = "by-row"}).collect()->size() == 1000U);
  BOOST_TEST(films.read_changes({.page_size = 3})->groups.size() == 3U);
  BOOST_TEST(db.admin().check()->faults.empty());
  BOOST_TEST(db.admin().status()->pools.size() == 2U);
  BOOST_TEST(db.admin().metrics()->problems.empty());
  BOOST_TEST(fails_with(db.admin().backup(directory.path()), errc::invalid_argument, "in memory"));
  BOOST_TEST(db.admin().remove_pool("second").error() == errc::ok);
  BOOST_TEST(std::filesystem::is_empty(directory.path()));
  BOOST_TEST(!std::filesystem::exists("(memory)"));
}

BOOST_AUTO_TEST_CASE(shares_nothing_with_another) {
  const store first = store::open_in_memory().value();
  first.create_table("films").value();
  BOOST_TEST(store::open_in_memory()->list_tables()->empty());
  BOOST_TEST(fails_with(store::open_in_memory({.read_only = true}), errc::invalid_argument));
}

BOOST_AUTO_TEST_CASE(expires_and_sweeps_by_a_manual_clock) {
  const tablecast::manual_clock clock(std::chrono::sys_days(2001y / 1 / 1));
  const store db =
      store::open_in_memory({.upkeep = {.interval = 10ms, .sweep_interval = 10ms}, .clock = clock})
          .value();
  const table carts = db.create_table("carts").value();
  carts.create_view("all", {}).value();
  carts.set_expiry({.age = std::chrono::years(2)}).value();
  const etag version = carts.insert({"p", "r"}).value();
  BOOST_TEST((version.timestamp() - clock.now() < 1s));

  clock.advance(std::chrono::years(2) - 1s);
  BOOST_TEST(carts.get("p", "r").error() == errc::ok);
  clock.advance(2s);
  BOOST_TEST(fails_with(carts.get("p", "r"), errc::not_found));
  BOOST_TEST(eventually([&] { return carts.view("all").collect()->empty(); }));
  BOOST_TEST(carts.insert({"p", "r"}).error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
