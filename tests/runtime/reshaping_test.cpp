// Changes of layout that meet other calls at a chosen step.

#include "two_pools.hpp"

#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(a_change_of_layout, two_pools)

BOOST_AUTO_TEST_CASE(keeps_the_order_of_writes_in_flight) {
  const admin changes = db.admin();
  const std::vector<std::function<pending<void>()>> starts = {
      [&] { return changes.async().split("films", "m"); },
      [&] { return changes.async().merge("films", "m"); },
      [&] { return changes.async().move("films", "m", "target"); }};
  for (const auto& start : starts) {
    disk.hold_syncs("source");
    auto first = films().async().insert({"p", "r"});
    BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
    auto change = start();
    auto duplicate = films().async().insert({"p", "r"});
    auto erasure = films().async().erase("p", "r");
    BOOST_TEST(fails_with(films().get("p", "r"), errc::not_found));
    disk.release_syncs();

    BOOST_TEST(first.wait().error() == errc::ok);
    BOOST_TEST(fails_with(duplicate.wait(), errc::already_exists));
    BOOST_TEST(erasure.wait().error() == errc::ok);
    change.wait().value();
    check_whole();
  }
}

BOOST_AUTO_TEST_CASE(carries_the_writes_and_deletes_that_follow_its_snapshot) {
  auto moving = move_halfway();
  write("a", 1);
  write("new", 1);
  films().erase("m", "r").value();
  acknowledged.erase("m");
  disk.release_syncs();
  moving.wait().value();
  BOOST_TEST(layout() == "[ target)");
  check_whole();
}

BOOST_AUTO_TEST_CASE(carries_the_local_index_of_a_table_that_was_logged_already) {
  films().enable_feed().value();
  films().create_index("version", {.on = {"version"}, .local = true}).value();
  films().wait_for_index("version").value();
  auto moving = move_halfway();
  write("a", 1);
  films().erase("m", "r").value();
  disk.release_syncs();
  moving.wait().value();
  BOOST_TEST(layout() == "[ target)");
  BOOST_TEST(films().verify_index("version")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(lets_a_range_leave_split_and_return_in_part) {
  db.admin().move("films", "a", "target").value();
  db.admin().split("films", "m").value();
  films().erase("n", "r").value();
  acknowledged.erase("n");
  write("z", 1);
  db.admin().move("films", "m", "source").value();
  check_whole();

  crash(/*power_was_cut=*/true);
  reopen();
  BOOST_TEST(layout() == "[ target)[m source)");
  check_whole();
}

BOOST_AUTO_TEST_CASE(gives_way_to_the_dropping_of_its_table) {
  auto moving = move_halfway();
  write("a", 1);
  leave_waiting([&](deadline due) { return db.drop_table("films", due); });
  disk.release_syncs();
  const errc outcome = moving.wait().error().code();
  BOOST_TEST((outcome == errc::table_not_found || outcome == errc::ok), outcome);

  BOOST_REQUIRE(eventually([&] { return bool(db.create_table("films")); }));
  // The name is free before the drop has ended.
  BOOST_TEST(eventually([&] { return look_into_pools().rows.empty(); }));
  acknowledged.clear();
  check_whole();
}

BOOST_AUTO_TEST_CASE(is_undone_by_closing) {
  auto moving = move_halfway();
  write("a", 1);
  const std::jthread closing([closed = db] { closed.close(); });
  BOOST_REQUIRE(eventually([&] { return db.list_tables().error() == errc::closed; }));
  disk.release_syncs();
  const errc outcome = moving.wait().error().code();

  db = open();
  BOOST_TEST(layout() == (outcome == errc::closed ? "[ source)" : "[ target)"), outcome);
  check_whole();
}

BOOST_AUTO_TEST_CASE(keeps_etags_rising_when_their_pool_is_gone_and_the_clock_is_set_back) {
  clock_error = 30s;
  const etag kept = films().insert({"p", "kept"}).value();
  const etag erased = films().insert({"p", "erased"}).value();
  films().erase("p", "erased").value();
  clock_error = 0h;
  db.admin().drain_pool("source").value();
  db.admin().remove_pool("source").value();
  crash(/*power_was_cut=*/true);

  settings.pools.clear();
  reopen();
  BOOST_TEST(films().get("p", "kept")->etag == kept);
  BOOST_TEST((films().insert({"p", "erased"})->timestamp() > erased.timestamp()));
}

BOOST_AUTO_TEST_CASE(that_a_disk_fault_interrupts_does_not_hold_up_backups) {
  std::size_t backups = 0;
  for (std::size_t steps = 0;; ++steps) {
    BOOST_TEST_INFO_SCOPE("step " << steps);
    two_pools test;
    const table other = test.db.create_table("other", {.pool = "target"}).value();
    test.disk.plan(faulty_disk::mishap::failure, steps);
    std::ignore = test.db.admin().move("films", "a", "target");
    if (test.disk.has_plan()) break;

    // After a failed sync, a pool must be reopened.
    const result<table> third = test.db.create_table("third", {.pool = "source"});
    if (!third || !third->insert({"p", "r"}) || !other.insert({"p", "r"})) continue;
    const scratch_directory copies;
    BOOST_TEST(test.db.admin().backup(copies.path()).error() == errc::ok);
    BOOST_TEST(test.look_into_pools().move_records == 0U);
    BOOST_TEST(test.films().count().value() == test.acknowledged.size());
    ++backups;
  }
  BOOST_TEST(backups > 0U);
}

BOOST_AUTO_TEST_CASE(can_try_again_to_add_a_pool) {
  disk.refuse_files("third/MANIFEST");
  BOOST_TEST(fails_with(db.admin().add_pool({"third"}), errc::io_error));
  disk.revive(/*power_was_cut=*/false);
  BOOST_TEST(db.admin().add_pool({"third"}).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(can_add_a_pool_again_whose_removal_a_crash_cut_short) {
  for (std::size_t steps = 0;; ++steps) {
    db.admin().drain_pool("target").value();
    disk.die_after(steps);
    const bool has_finished = db.admin().remove_pool("target").error() == errc::ok;
    crash(/*power_was_cut=*/false);
    settings.pools.clear();
    db = open();
    if (db.admin().status()->pools.size() == 1) db.admin().add_pool({"target"}).value();
    if (has_finished) break;
  }
  check_whole();
}

BOOST_AUTO_TEST_CASE(finishes_a_removal_without_harm_to_a_pool_that_has_taken_the_directory) {
  const scratch_directory shared;
  const options other{.pools = {{"third", shared.path() / "pool"}}};
  db.admin().add_pool(other.pools[0]).value();
  db.admin().drain_pool("third").value();
  disk.die_after(1);
  BOOST_TEST(fails_with(db.admin().remove_pool("third"), errc::outcome_unknown));
  crash(/*power_was_cut=*/false);
  std::filesystem::remove_all(shared.path() / "pool");
  store::open(shared.path() / "store", other).value().close();

  BOOST_TEST(open().admin().status()->pools.size() == 2U);
  BOOST_TEST(store::open(shared.path() / "store").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(keeps_its_target_from_being_removed) {
  auto moving = move_halfway();
  auto removing = db.admin().async().remove_pool("target");
  auto draining = db.admin().async().drain_pool("target");
  BOOST_REQUIRE(eventually([&] { return db.admin().status()->pools.back().is_drained; }));
  disk.release_syncs();
  moving.wait().value();
  draining.wait().value();
  const errc outcome = removing.wait().error().code();
  BOOST_TEST((outcome == errc::in_use || outcome == errc::ok), outcome);
  BOOST_TEST(layout() == "[ source)");
  check_whole();
}

// A removal waits for all who refer to its pool, so none of them may wait behind a removal.
BOOST_AUTO_TEST_CASE(lets_go_of_a_pool_that_it_has_emptied) {
  db.admin().add_pool({"third"}).value();
  db.admin().split("films", "m").value();
  db.admin().move("films", "m", "third").value();
  settings.pools = {{.name = "third", .reserved = true}};
  db = open();

  disk.hold_syncs("target");
  auto draining = db.admin().async().drain_pool("source");
  BOOST_REQUIRE(reaches_a_sync(draining));
  leave_waiting([&](deadline due) { return db.admin().remove_pool("source", due); });
  leave_waiting([&](deadline due) { return db.admin().remove_pool("target", due); });
  disk.release_syncs();
  BOOST_REQUIRE(eventually([&] { return draining.ready(); }));
  draining.wait().value();
  BOOST_TEST(layout() == "[ target)[m target)");
  check_whole();
}

BOOST_FIXTURE_TEST_CASE(rows_that_arrive_after_their_table_is_dropped_are_refused, rig) {
  settings.pools = {{"one"}, {"two"}};
  const store db = open();
  db.create_table("films", {.pool = "one"}).value();
  const range_span span{{id_of("films"), 0}, ""};
  incoming_move move{0, {datetime(), move_record::side::incoming, {span}}};
  with_node([&](const node& opened) {
    move.target = opened.context().map.catalog()->pool("two").id;
    move.record.other_pool = opened.context().map.catalog()->pool("one").id;
  }).value();
  ask<begin_move>(move).get();
  db.drop_table("films").value();

  const effects late{{}, {{column::rows, row_key_of(span.shard, "p", "r"), "late"}}};
  BOOST_TEST(fails_with(ask<copy_rows>(move, late).wait(), errc::moved));
  BOOST_TEST(look_into_pools().rows.empty());
  BOOST_TEST(look_into_pools().move_records == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
