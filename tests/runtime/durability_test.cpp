// What callers see of writes that are in flight, that fail, or that a crash interrupts.

#include "rig.hpp"

#include <future>
#include <set>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(durability_suite, rig)

BOOST_AUTO_TEST_CASE(nobody_sees_a_write_before_it_is_synced) {
  const table films = open().create_table("films").value();
  disk.hold_syncs();
  auto first = films.async().insert({"p", "r"});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));

  // The refusal of the second insert would give the first away, so it waits too. The refusal after
  // it rests on nothing in flight, and shows that the actor has dealt with both.
  auto second = films.async().insert({"p", "r"});
  BOOST_TEST(fails_with(films.erase("p", "absent"), errc::not_found));
  BOOST_TEST(fails_with(films.get("p", "r"), errc::not_found));
  BOOST_TEST(films.count().value() == 0U);
  BOOST_TEST(!first.ready());
  BOOST_TEST(!second.ready());

  disk.release_syncs();
  const etag written = first.wait().value();
  BOOST_TEST(films.get("p", "r")->etag == written);
  BOOST_TEST(fails_with(second.wait(), errc::already_exists));
}

BOOST_AUTO_TEST_CASE(a_drop_erases_the_writes_that_were_still_queued) {
  const store db = open();
  const table films = db.create_table("films").value();
  disk.hold_syncs("pools");
  auto first = films.async().insert({"p", "first"});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  auto queued = films.async().insert({"p", "queued"});
  BOOST_TEST(fails_with(films.erase("p", "absent"), errc::not_found));
  const auto drop = [&](auto limit) { return db.drop_table("films", 10 * limit); };
  BOOST_TEST(fails_with(once_started(drop), errc::outcome_unknown));

  disk.release_syncs();
  first.wait().value();
  queued.wait().value();
  BOOST_TEST(eventually([&] { return look_into_pools().rows.empty(); }));
}

BOOST_AUTO_TEST_CASE(a_failed_commit_fails_all_that_was_built_on_it) {
  const table films = open().create_table("films").value();
  films.insert({"p", "safe"}).value();
  disk.hold_syncs();
  auto first = films.async().insert({"p", "r"});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  auto built_on_it = films.async().merge({"p", "r", {{"seen", true}}});
  auto refused_for_it = films.async().insert({"p", "r"});
  BOOST_TEST(fails_with(films.erase("p", "absent"), errc::not_found));

  disk.die();
  disk.release_syncs();
  BOOST_TEST(fails_with(first.wait(), errc::outcome_unknown, "the disk is dead"));
  BOOST_TEST(fails_with(built_on_it.wait(), errc::io_error));
  BOOST_TEST(fails_with(refused_for_it.wait(), errc::io_error));
  BOOST_TEST(fails_with(films.insert({"p", "later"}), errc::io_error, "was not made"));
  BOOST_TEST(films.count().value() == 1U);
}

// The write buffers are empty at first, and later hold an erased interval: each state has made
// RocksDB abort.
BOOST_AUTO_TEST_CASE(a_full_disk_refuses_cleanly_and_needs_no_reopening) {
  open().create_table("films").value();
  const store db = open();
  const table films = db.open_table("films").value();
  for (const std::string name : {"first", "second"}) {
    disk.fill();
    BOOST_TEST(fails_with(films.insert({"p", name}), errc::disk_full, "full"));
    BOOST_TEST(fails_with(db.create_table(name), errc::disk_full, "full"));
    BOOST_TEST(fails_with(films.get("p", name), errc::not_found));
    disk.mend();
    BOOST_TEST(eventually([&] { return !films.insert({"p", name}).error(); }));
    BOOST_TEST(db.create_table(name)->insert({"p", "r"}).error() == errc::ok);
    db.drop_table(name).value();
  }
  disk.refuse_files("");
  const scratch_directory backups;
  for (int attempt = 0; attempt < 2; ++attempt)
    BOOST_TEST(fails_with(db.admin().backup(backups.path()), errc::io_error));
  crash(/*power_was_cut=*/true);
  BOOST_TEST(open().open_table("films")->count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(a_commit_without_changes_does_not_pass_for_a_disk_that_works) {
  stop_periodic_work();  // Its probes would fail those that are queued behind them.
  const table films = open().create_table("films").value();
  disk.die();
  BOOST_TEST(fails_with(films.insert({"p", "r"}), errc::io_error));
  const auto probe = [](const node& open) { open.context().map.pools().at(0)->apply().get(); };
  BOOST_TEST(fails_with(with_node(probe), errc::io_error));
  disk.mend();
  BOOST_TEST(with_node(probe).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(update_does_not_retry_an_unknown_outcome) {
  const table films = open().create_table("films").value();
  films.insert({"p", "r"}).value();
  disk.die_after(1);
  int runs = 0;
  BOOST_TEST(fails_with(films.update("p", "r", [&](entity& each) { each["runs"] = ++runs; }),
                        errc::outcome_unknown));
  BOOST_TEST(runs == 1);
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_keeps_what_was_acknowledged_and_no_half_transaction) {
  for (std::size_t steps = 0; steps < 12; ++steps) {
    const std::string name = "films" + std::to_string(steps);
    const table films = open().create_table(name).value();
    disk.die_after(steps);
    std::size_t acknowledged = 0;
    for (;; ++acknowledged) {
      const std::string partition = std::to_string(acknowledged);
      if (!films.commit(transaction().insert({partition, "a"}).insert({partition, "b"}))) break;
    }
    crash(/*power_was_cut=*/steps % 4 < 2);

    const auto stored = open().open_table(name)->count().value();
    BOOST_TEST((stored == 2 * acknowledged || stored == 2 * (acknowledged + 1)), "step " << steps);
  }
}

BOOST_AUTO_TEST_CASE(a_crash_in_creating_or_dropping_leaves_a_whole_table_or_none) {
  for (std::size_t steps = 0;; ++steps) {
    const store db = open();
    db.ensure_table("dropped")->insert_or_replace({"p", "r"}).value();
    disk.die_after(steps);
    const bool finished =
        db.create_table("created", {.split_points = {"m"}}) && db.drop_table("dropped");
    crash(/*power_was_cut=*/false);

    const store reopened = open();
    if (const auto dropped = reopened.open_table("dropped")) {
      BOOST_TEST(!finished);
      BOOST_TEST(dropped->count().value() == 1U);
    }
    if (const auto created = reopened.open_table("created")) {
      BOOST_TEST(created->explain({})->ranges_total == 2U);
      reopened.drop_table("created").value();
    }
    if (finished) break;
  }
}

BOOST_AUTO_TEST_CASE(buffered_writes_survive_the_process_and_their_etags_survive_the_power) {
  settings.durability = durability::buffered;
  open().create_table("films")->insert({"p", "kept"}).value();
  crash(/*power_was_cut=*/false);
  const table films = open().open_table("films").value();
  BOOST_TEST(films.count().value() == 1U);

  films.insert({"p", "first"}).value();
  const etag lost = films.insert({"p", "r"}).value();
  crash(/*power_was_cut=*/true);
  clock_error = -30s;
  const etag next = open().open_table("films")->insert_or_replace({"p", "r"}).value();
  BOOST_TEST((next.timestamp() > lost.timestamp()));
}

BOOST_AUTO_TEST_CASE(etags_rise_through_small_clock_steps_restarts_and_deletes) {
  datetime last{};
  for (const bool crashes : {false, true, false}) {
    const table films = open().ensure_table("films").value();
    for (int round = 0; round < 3; ++round) {
      const datetime stamped = films.insert({"p", "r"})->timestamp();
      BOOST_TEST((stamped > last));
      last = stamped;
      films.erase("p", "r").value();
      clock_error = clock_error.load() - 5s;
    }
    if (crashes) crash(/*power_was_cut=*/true);
  }
}

BOOST_AUTO_TEST_CASE(a_restarted_actor_sees_the_writes_that_its_predecessor_left_in_flight) {
  stop_periodic_work();
  const table films = open().create_table("films").value();
  films.insert({"p", "warm"}).value();
  disk.hold_syncs();
  auto in_flight = films.async().insert({"p", "r"});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));

  clock_throws_once = true;
  BOOST_TEST(fails_with(films.insert({"p", "fatal"}), errc::unavailable));
  BOOST_REQUIRE(eventually([&] { return films.erase("p", "absent").error() == errc::not_found; }));
  auto duplicate = films.async().insert({"p", "r"});
  disk.release_syncs();

  BOOST_TEST(in_flight.wait().error() == errc::ok);
  BOOST_TEST(fails_with(duplicate.wait(), errc::already_exists));
  BOOST_TEST(fails_with(films.get("p", "fatal"), errc::not_found));
}

BOOST_AUTO_TEST_CASE(a_table_whose_drop_may_have_happened_takes_no_more_writes) {
  const store db = open();
  const table films = db.create_table("films").value();
  disk.die_after(1);
  BOOST_TEST(fails_with(db.drop_table("films"), errc::outcome_unknown));
  disk.revive(/*power_was_cut=*/false);
  BOOST_TEST(fails_with(films.insert({"p", "r"}), errc::unavailable, "reopen"));
  BOOST_TEST(fails_with(db.create_table("films"), errc::unavailable, "reopen"));
  BOOST_TEST(fails_with(db.create_table("other"), errc::io_error, "reopen"));
  BOOST_TEST(open().ensure_table("films")->count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(a_drop_that_fails_before_it_is_stored_leaves_the_table_in_service) {
  const store db = open();
  const table films = db.create_table("films").value();
  broken = actor_kind::supervisor;
  BOOST_TEST(fails_with(db.drop_table("films"), errc::unavailable, "was not made"));
  broken = std::nullopt;
  BOOST_TEST(films.insert({"p", "r"}).error() == errc::ok);
  BOOST_TEST(db.drop_table("films").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_deadline_ends_a_call_that_is_only_polled) {
  const table films = open().create_table("films").value();
  disk.hold_syncs();
  const auto poll = [&](deadline due) {
    auto started = films.async().insert({"p", "r"}, due);
    BOOST_REQUIRE(eventually([&] { return started.ready(); }));
    return started.wait();
  };
  BOOST_TEST(fails_with(once_started(poll), errc::outcome_unknown));
}

BOOST_AUTO_TEST_CASE(an_update_keeps_its_deadline_while_callbacks_are_held_up) {
  const store db = open();
  const table films = db.create_table("films").value();
  films.insert({"p", "r"}).value();
  std::promise<void> released;
  films.async().count().then([&](const auto& /*count*/) { released.get_future().wait(); });
  disk.hold_syncs();
  const error outcome = films.async().update("p", "r", [](entity&) {}, 20ms).wait().error();
  BOOST_TEST((outcome == errc::outcome_unknown || outcome == errc::timed_out));
  released.set_value();
  disk.release_syncs();
  db.close();
}

BOOST_AUTO_TEST_CASE(only_a_write_that_can_succeed_waits_for_a_new_shard) {
  const store db = open();
  const table books =
      db.create_table("books", {.sharding = sharding::lookup, .shard_key = shard_key_rule::last(1)})
          .value();
  disk.hold_syncs();
  BOOST_TEST(fails_with(books.erase("isbn-7", "r"), errc::not_found));
  BOOST_TEST(fails_with(books.merge({"isbn-7", "r"}), errc::not_found));
  // On a busy machine, the deadline may pass before the write has asked for its shard.
  BOOST_REQUIRE(eventually([&] {
    BOOST_REQUIRE(fails_with(books.insert({"isbn-7", "r"}, 20ms), errc::timed_out));
    return disk.is_holding_a_sync();
  }));
  disk.release_syncs();
  BOOST_TEST(books.insert({"isbn-7", "r"}).error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
