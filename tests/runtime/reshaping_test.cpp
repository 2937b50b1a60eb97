// Changes of layout that a crash stops at each step, or that meet other calls at a chosen one.

#include "rig.hpp"

#include <map>
#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// The table "films" on the pool "source", the empty pool "target", and what the table must hold.
struct two_pools : rig {
  explicit two_pools(table_options layout = {}) {
    layout.pool = "source";
    db.create_table("films", layout).value();
    for (const char* partition : {"a", "b", "m", "n", "z"}) write(partition, 0);
  }

  store open_with_pools() {
    settings.memory_budget = 16 << 20;  // Small write buffers open faster.
    settings.pools = {{"source"}, {"target"}};
    // The balancer's thread would make the steps differ from run to run.
    settings.balancing = {.enabled = false, .interval = 1h};
    return open();
  }

  void reopen() {
    settings.balancing.interval = 10ms;
    db = open();
  }

  table films() const { return db.open_table("films").value(); }

  pending<etag> start_write(const std::string& partition, int version) const {
    return films().async().insert_or_replace({partition, "r", {{"version", version}}});
  }

  void finish_write(const std::string& partition, int version, pending<etag> started) {
    const result<etag> outcome = started.wait();
    if (outcome) acknowledged[partition] = version;
    if (outcome.error() == errc::outcome_unknown) in_doubt[partition] = version;
    BOOST_TEST((outcome || disk.is_dead()), outcome.error());
  }

  void write(const std::string& partition, int version) {
    finish_write(partition, version, start_write(partition, version));
  }

  /// Waits for the change to reach a held sync. False if it ends first.
  bool reaches_a_sync(const pending<void>& change) const {
    BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync() || change.ready(); }));
    return !change.ready();
  }

  /// Holds a move to the target with the source's rows read, and their writes being logged.
  pending<void> move_halfway() {
    disk.hold_syncs("target");
    auto moving = db.admin().async().move("films", "a", "target");
    BOOST_REQUIRE(reaches_a_sync(moving));
    disk.release_one_sync();
    BOOST_REQUIRE(reaches_a_sync(moving));
    return moving;
  }

  /// Starts a call that has to wait. It goes on after its deadline, once a worker has begun it.
  static void leave_waiting(const std::function<result<void>(deadline)>& call) {
    BOOST_REQUIRE(fails_with(once_started(call), errc::outcome_unknown));
  }

  /// Each range's start and pool.
  std::string layout() const {
    std::string shown;
    for (const range_info& range : db.admin().ranges("films").value()) {
      shown += "[" + range.start + " " + range.pool + ")";
    }
    return shown;
  }

  /// Every acknowledged write is there, each entity is in one pool, and no move has left a trace.
  void check_whole() {
    std::map<std::string, int> found;
    std::vector<entity_key> keys;
    for (const entity& row : films().query()) {
      found[row.partition_key] = row["version"].as<int>();
      keys.push_back({row.partition_key, row.row_key});
    }
    for (const auto& [partition, version] : std::exchange(in_doubt, {})) {
      if (found.contains(partition) && found[partition] == version)
        acknowledged[partition] = version;
    }
    BOOST_TEST((found == acknowledged));
    const stored_state stored = look_into_pools();
    BOOST_TEST((stored.rows == keys));
    BOOST_TEST(stored.move_records == 0U);
    BOOST_TEST(stored.log_entries == 0U);
  }

  store db = open_with_pools();
  std::map<std::string, int> acknowledged;
  std::map<std::string, int> in_doubt;
};

struct crash_plan {
  table_options layout{};
  std::function<void(const admin&)> prepare = [](const admin& /*layout*/) {};
  std::function<result<void>(two_pools&)> change{};

  /// After reopening: whether the change took effect. It checks that it did so wholly or not at
  /// all.
  std::function<bool(two_pools&)> took_effect{};
};

/// Lets the disk die one step later each time, until the change gets through without its dying.
void crash_at_every_step(const crash_plan& plan) {
  for (const bool power_was_cut : {false, true}) {
    bool died = true;
    for (std::size_t steps = 0; died; ++steps) {
      BOOST_TEST_INFO_SCOPE("step " << steps << ", power cut: " << power_was_cut);
      two_pools test(plan.layout);
      plan.prepare(test.db.admin());
      test.disk.die_after(steps);
      const errc outcome = plan.change(test).error().code();
      died = test.disk.is_dead();
      BOOST_TEST((died || outcome == errc::ok), outcome);
      test.crash(power_was_cut);

      test.reopen();
      const bool took_effect = plan.took_effect(test);
      if (outcome == errc::ok) BOOST_TEST(took_effect);
      if (outcome != errc::ok && outcome != errc::outcome_unknown) BOOST_TEST(!took_effect);
      test.db.admin().rebalance().value();  // Waits for a resumed move to clean up.
      test.check_whole();
      test.write("a", 100);
    }
  }
}

auto goes_from(std::string before, std::string after) {
  return [=](const two_pools& test) {
    BOOST_TEST((test.layout() == before || test.layout() == after), test.layout());
    return test.layout() == after;
  };
}

/// Writes meet the announcement, the snapshot, the catching up and the fence.
result<void> move_among_writes(two_pools& test) {
  test.disk.hold_syncs("target");
  auto moving = test.db.admin().async().move("films", "a", "target");
  for (int version = 1; version <= 3 && test.reaches_a_sync(moving); ++version) {
    test.write(version == 2 ? "new" : "a", version);
    test.disk.release_one_sync();
  }
  test.reaches_a_sync(moving);
  auto fenced = test.start_write("b", 4);
  test.disk.release_syncs();
  test.finish_write("b", 4, std::move(fenced));
  return moving.wait();
}

BOOST_AUTO_TEST_SUITE(a_crash_at_any_step)

BOOST_AUTO_TEST_CASE(of_a_split) {
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().split("films", "m"); },
                       .took_effect = goes_from("[ source)", "[ source)[m source)")});
}

BOOST_AUTO_TEST_CASE(of_a_merge) {
  crash_at_every_step({.layout = {.split_points = {"m"}},
                       .change = [](auto& test) { return test.db.admin().merge("films", "m"); },
                       .took_effect = goes_from("[ source)[m source)", "[ source)")});
}

BOOST_AUTO_TEST_CASE(of_a_merge_across_pools) {
  crash_at_every_step(
      {.layout = {.split_points = {"m"}},
       .prepare = [](const admin& layout) { layout.move("films", "m", "target").value(); },
       .change = [](auto& test) { return test.db.admin().merge("films", "m"); },
       .took_effect = [](auto& test) { return test.db.admin().ranges("films")->size() == 1; }});
}

BOOST_AUTO_TEST_CASE(of_a_move_among_writes) {
  crash_at_every_step({.layout = {.split_points = {"z"}},
                       .change = move_among_writes,
                       .took_effect = goes_from("[ source)[z source)", "[ target)[z source)")});
}

BOOST_AUTO_TEST_CASE(of_a_map_edit) {
  const auto resumes = [](two_pools& test) {
    const bool is_stored = !test.db.admin().get_map("films")->entries.empty();
    const char* expected = is_stored ? "[ source)[m target)[m  source)" : "[ source)";
    BOOST_TEST(eventually([&] { return test.layout() == expected; }));
    return is_stored;
  };
  crash_at_every_step(
      {.layout = {sharding::lookup},
       .change = [](auto& test) { return test.db.admin().assign("films", {{"m", "target"}}); },
       .took_effect = resumes});
}

BOOST_AUTO_TEST_CASE(of_a_drain) {
  const auto resumes = [](two_pools& test) {
    const bool is_stored = test.db.admin().status()->pools.front().is_drained;
    BOOST_TEST(
        eventually([&] { return test.layout() == (is_stored ? "[ target)" : "[ source)"); }));
    return is_stored;
  };
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().drain_pool("source"); },
                       .took_effect = resumes});
}

BOOST_AUTO_TEST_CASE(of_dropping_a_table_on_two_pools) {
  const auto is_gone = [](two_pools& test) {
    const bool was_dropped = test.db.list_tables()->empty();
    if (was_dropped) {
      test.db.create_table("films").value();
      test.acknowledged.clear();
    }
    return was_dropped;
  };
  crash_at_every_step(
      {.layout = {.split_points = {"m"}},
       .prepare = [](const admin& layout) { layout.move("films", "m", "target").value(); },
       .change = [](auto& test) { return test.db.drop_table("films"); },
       .took_effect = is_gone});
}

BOOST_AUTO_TEST_CASE(of_adding_a_pool) {
  const auto can_be_used = [](two_pools& test) {
    const result<void> again = test.db.admin().add_pool({"third"});
    BOOST_TEST((again || again.error() == errc::already_exists), again.error());
    test.db.admin().move("films", "a", "third").value();
    return !again;
  };
  crash_at_every_step({.change = [](auto& test) { return test.db.admin().add_pool({"third"}); },
                       .took_effect = can_be_used});
}

BOOST_AUTO_TEST_CASE(of_a_write_with_a_new_suffix) {
  const auto write = [](two_pools& test) -> result<void> {
    test.write("q", 1);
    if (test.acknowledged.contains("q")) return {};
    return error(errc::outcome_unknown, "its shard may exist");
  };
  const auto can_be_used = [](two_pools& test) {
    const bool was_written = bool(test.films().get("q", "r"));
    test.write("x", 1);
    test.write("qq", 1);
    BOOST_TEST(test.db.admin().ranges("films")->size() == 7U);
    return was_written;
  };
  crash_at_every_step({.layout = {sharding::lookup, shard_key_rule::last(1)},
                       .change = write,
                       .took_effect = can_be_used});
}

BOOST_AUTO_TEST_SUITE_END()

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
