// Indexes and views that lag, cannot be reached, or are interrupted by a crash.

#include "indexed_store.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(index_suite, indexed_store)

BOOST_AUTO_TEST_CASE(a_lagging_index_shows_its_lag_and_never_gives_a_wrong_answer) {
  settings.upkeep.index_wait = 10ms;
  const table rows = create();
  rows.insert(coloured(1, "red")).value();
  rows.wait_for_index("colour").value();
  jam_indexes();
  rows.replace(coloured(1, "blue")).value();
  rows.insert(coloured(2, "red")).value();

  BOOST_TEST(info(rows).lag.count() > 0);
  BOOST_TEST(info(rows).backlog_bytes > 0U);
  BOOST_TEST(rows.query(red).collect()->at(0).row_key == "2");
  BOOST_TEST(rows.query(red, {.index = "colour", .eventual = true}).collect()->empty());
  const auto through_index = [&](deadline due) {
    return rows.query_page(red, {.index = "colour"}, due);
  };
  BOOST_TEST(
      fails_with(once_started(through_index, "catching up"), errc::timed_out, "catching up"));
  disk.release_syncs();
  BOOST_TEST(rows.query(red, {.index = "colour"}).collect()->size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_slow_index_slows_its_writers) {
  settings.upkeep.backlog_max = 2000;
  settings.upkeep.stale_after = 1h;
  settings.busy_wait = 0s;
  const table rows = create();
  jam_indexes();
  int written = 0;
  while (rows.insert(coloured(written, "red")) && written < 100) ++written;
  BOOST_TEST(fails_with(rows.insert(coloured(written, "red")), errc::busy, "indexes"));
  disk.release_syncs();
  rows.wait_for_index("colour").value();
  BOOST_TEST(rows.insert(coloured(written, "red")).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(an_unreachable_index_goes_stale_and_is_rebuilt) {
  settings.upkeep.backlog_max = 2000;
  settings.upkeep.stale_after = 20ms;
  const table rows = create();
  jam_indexes();
  for (int id = 0; id < 50; ++id) rows.insert(coloured(id, "red")).value();
  BOOST_TEST((info(rows).state == index_state::stale));
  BOOST_TEST(rows.count(red).value() == 50U);
  BOOST_TEST(fails_with(rows.query_page(red, {.index = "colour"}), errc::unavailable));
  disk.release_syncs();
  BOOST_TEST(eventually([&] { return info(rows).state == index_state::ready; }));
  BOOST_TEST(rows.query(red, {.index = "colour"}).collect()->size() == 50U);
}

BOOST_AUTO_TEST_CASE(a_stale_index_on_a_hung_disk_holds_up_nothing_else) {
  settings.upkeep.backlog_max = 2000;
  settings.upkeep.stale_after = 20ms;
  const table rows = create();
  rows.enable_feed(1ms).value();  // So that the log is trimmed often.
  jam_indexes();
  for (int id = 0; id < 50; ++id) rows.insert(coloured(id, "red")).value();
  BOOST_TEST((info(rows).state == index_state::stale));
  for (int id = 50; id < 53; ++id) {
    BOOST_REQUIRE(eventually([&] { return look_into_pools().log_entries == 0; }));
    rows.insert(coloured(id, "red")).value();
  }
  BOOST_TEST(db->create_table("third", {.pool = "facts"}).error() == errc::ok);
  disk.release_syncs();
}

BOOST_AUTO_TEST_CASE(disabling_a_feed_erases_its_log) {
  const table rows = open().create_table("rows").value();
  rows.enable_feed().value();
  rows.insert(coloured(1, "red")).value();
  BOOST_TEST(look_into_pools().log_entries == 1U);
  rows.disable_feed().value();
  BOOST_TEST(look_into_pools().log_entries == 0U);
}

BOOST_AUTO_TEST_CASE(the_log_of_a_disabled_feed_is_erased_once_its_last_reader_ends) {
  const table rows = open().create_table("rows").value();
  rows.enable_feed().value();
  rows.insert(coloured(1, "red")).value();
  std::optional<change_log::cursor> reader;
  with_node([&](const node& open) {
    reader.emplace(open.context().map.table("rows")->log, datetime());
  }).value();
  rows.disable_feed().value();
  BOOST_TEST(look_into_pools().log_entries == 1U);
  reader.reset();
  BOOST_TEST(eventually([&] { return look_into_pools().log_entries == 0; }));
}

BOOST_AUTO_TEST_CASE(the_log_holds_only_what_something_has_yet_to_read) {
  const table rows = create();
  const table plain = db->create_table("plain").value();
  rows.insert(coloured(1, "red")).value();
  rows.wait_for_index("colour").value();
  const table reopened = open().open_table("rows").value();
  BOOST_TEST(look_into_pools().log_entries == 0U);
  reopened.create_index("local", {.on = {"n"}, .local = true}).value();
  reopened.drop_index("colour").value();
  reopened.insert(coloured(2, "red")).value();
  BOOST_TEST(look_into_pools().log_entries == 0U);
  BOOST_TEST(look_into_pools().rows.size() == 4U);
  reopened.drop_index("local").value();
  BOOST_TEST(eventually([&] { return look_into_pools().rows.size() == 2; }));
}

BOOST_AUTO_TEST_CASE(the_rows_of_a_local_index_stay_out_of_the_log) {
  const table rows = open().create_table("rows").value();
  rows.insert(coloured(1, "red")).value();
  rows.enable_feed().value();
  rows.create_index("local", {.on = {"n"}, .local = true}).value();
  rows.wait_for_index("local").value();
  BOOST_TEST(look_into_pools().rows.size() == 2U);
  BOOST_TEST(look_into_pools().log_entries == 0U);
}

/// Runs `work` on a disk that dies after each number of steps in turn, until it needs no more.
void crash_indexing_at_every_step(
    durability writes_are, const std::function<void(const table&)>& prepare,
    const std::function<void(const table&, const faulty_disk&)>& work) {
  for (std::size_t steps = 0;; ++steps) {
    indexed_store run;
    run.settings.durability = writes_are;
    run.settings.memory_budget = 16 << 20;
    const table before = run.create();
    prepare(before);
    run.disk.die_after(steps);
    const auto outcome = detail::capture<void>([&] { work(before, run.disk); });
    const bool has_finished = !run.disk.is_dead();
    if (has_finished) BOOST_TEST(outcome.error() == errc::ok);
    run.crash(/*power_was_cut=*/steps % 2 == 0);

    const store db = run.open();
    const table rows = db.open_table("rows").value();
    std::size_t index_tables = 0;
    for (const index_info& index : rows.list_indexes().value()) {
      BOOST_TEST(rows.verify_index(index.name)->examples == std::vector<std::string>(),
                 index.name << " is whole after step " << steps);
      if (!index.definition.local) ++index_tables;
    }
    const auto pools = db.admin().status()->pools;
    BOOST_TEST(pools.at(0).ranges + pools.at(1).ranges == 1 + index_tables);
    if (has_finished) return;
  }
}

void fill(const table& rows) {
  for (int id = 0; id < 4; ++id) rows.insert(indexed_store::coloured(id, "red")).value();
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_of_upkeep_leaves_indexes_and_views_exact) {
  const auto prepare = [](const table& rows) {
    rows.create_view("sums", {.group_by = {"colour"}, .sum = {"n"}}).value();
    fill(rows);
  };
  const auto work = [](const table& rows, const faulty_disk& disk) {
    for (const char* colour : {"blue", "green", "red"}) {
      rows.insert_or_replace(coloured(1, colour)).value();
      BOOST_REQUIRE(
          eventually([&] { return disk.is_dead() || rows.wait_for_index("sums", {}, 10ms); }));
    }
    rows.erase("2", "2").value();
  };
  crash_indexing_at_every_step(durability::synced, prepare, work);
  crash_indexing_at_every_step(durability::buffered, prepare, work);
}

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_of_a_definition_leaves_it_whole_or_gone) {
  crash_indexing_at_every_step(durability::synced, fill, [](const table& rows, const faulty_disk&) {
    rows.create_index("local", {.on = {"n"}, .local = true, .unique = true}).value();
    rows.rebuild_index("colour").value();
    rows.drop_index("local").value();
    rows.drop_index("colour").value();
  });
}

BOOST_AUTO_TEST_CASE(a_backfill_resumes_after_a_restart_while_writes_go_on) {
  settings.durability = durability::buffered;
  table rows = open().create_table("rows").value();
  constexpr int count = 20'000;
  for (int first = 0; first < count; first += 700) {
    for (int partition = 0; partition < 7; ++partition) {
      transaction group;
      for (int id = first + partition; id < std::min(first + 700, count); id += 7)
        group.insert(coloured(id, "red"));
      std::ignore = rows.async().commit(group);
    }
  }
  BOOST_REQUIRE(eventually([&] { return rows.count().value() == count; }));
  rows.ensure_view("sums", {.group_by = {"colour"}}).value();
  int changed = 0;
  for (std::uint64_t reached = 0; info(rows).state != index_state::ready; ++changed) {
    rows.replace(coloured(changed * 997 % count, "blue")).value();
    if (info(rows).backfilled_entities == reached) continue;
    reached = info(rows).backfilled_entities;
    rows = open().open_table("rows").value();
    BOOST_TEST(info(rows).backfilled_entities >= reached);
  }
  BOOST_TEST(info(rows).backfilled_entities == count);
  BOOST_TEST(rows.view_page("sums", {.group = {"red"}})->entities.at(0).count ==
             rows.count(red).value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
