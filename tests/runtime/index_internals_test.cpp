// Damage to indexes, and moments in their life, that the API alone cannot bring about.

#include "index/index_follower.hpp"
#include "index_page.hpp"
#include "indexed_store.hpp"
#include "stored_rows.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct opened_up : indexed_store {
  void inside(const std::function<void(const node&, const served_table&)>& use) const {
    with_node([&](const node& open) { use(open, *open.context().map.table("rows")); }).value();
  }

  /// The index's stored rows, in order. A view's totals come before their members.
  std::vector<internal_write::row> rows_of(std::string_view name) const {
    std::vector<internal_write::row> found;
    inside([&](const node& open, const served_table& table) {
      const index_record& index = table.index(name)->record();
      const table_id holder = index.definition.local ? table.id : index.id;
      entity_key decoded;
      walk_table_step(open.source(), first_key_of(holder), [&](auto key, auto stored) {
        if (decode_row_key(key, decoded) != index.definition.local) {
          found.push_back({std::string(key), std::string(stored)});
        }
        return true;
      });
    });
    return found;
  }

  void overwrite(const internal_write::row& row) const {
    write_internally({internal_write::kind::put, {row}}).get();
  }

  /// For an index that has no actor.
  static index_follower follower_of(const node& open, const served_table& table,
                                    std::string_view name) {
    table.index(name)->set_followed_here(true);
    return {open.context(), open.source(), open.surveys(), /*term=*/1, table.id, table.index(name)};
  }

  static void work_until_idle(index_follower& follower) {
    while (follower.step({}).get()) continue;
  }

  /// Damages the index, expects `verify_index` to say so, and rebuilds it.
  void check_found(const table& rows, const char* name, const internal_write::row& damage,
                   std::string_view words) const {
    overwrite(damage);
    const index_check found = rows.verify_index(name).value();
    BOOST_REQUIRE_MESSAGE(found.faults > 0, name << " is found to have " << words);
    BOOST_TEST(found.examples.at(0).find(words) != std::string::npos, found.examples[0]);
    rows.rebuild_index(name).value();
    BOOST_TEST(rows.verify_index(name)->faults == 0U);
    BOOST_REQUIRE(eventually([&] { return rows_of(name).size() <= 3; }));
  }
};

BOOST_FIXTURE_TEST_SUITE(index_internals, opened_up)

BOOST_AUTO_TEST_CASE(verifying_finds_each_kind_of_damage_and_rebuilding_mends_it) {
  const table rows = create();
  rows.create_view("sums", {.sum = {"n"}}).value();
  rows.insert(coloured(1, "red")).value();
  rows.insert(coloured(2, "red")).value();
  for (const char* name : {"colour", "sums"}) {
    rows.wait_for_index(name).value();
    check_found(rows, name, {rows_of(name).back().key}, "missing");
    auto stored = rows_of(name);
    check_found(rows, name, {stored.back().key, stored.end()[-2].value}, "wrong");
  }
  const auto old_row = rows_of("colour").back();
  const auto old_totals = rows_of("sums").front();
  rows.erase("2", "2").value();
  rows.wait_for_index("colour").value();
  rows.wait_for_index("sums").value();
  check_found(rows, "colour", old_row, "surplus");
  check_found(rows, "sums", old_totals, "totals");
}

BOOST_AUTO_TEST_CASE(verifying_finds_damage_to_a_local_index) {
  const table rows = create();
  rows.create_index("local", {.on = {"n"}, .local = true}).value();
  rows.insert(coloured(1, "red")).value();
  const auto row = rows_of("local").at(0);
  overwrite({row.key});
  BOOST_TEST(rows.verify_index("local")->faults == 1U);
  rows.erase("1", "1").value();
  BOOST_TEST(rows.verify_index("local")->faults == 0U);
  check_found(rows, "local", row, "surplus");
}

BOOST_AUTO_TEST_CASE(a_backfill_does_not_rely_on_a_delete_that_a_power_cut_can_undo) {
  settings.durability = durability::buffered;
  const table rows = open().create_table("rows", {.pool = "facts"}).value();
  rows.insert(coloured(1, "red")).value();
  db = open();
  db->create_table("spacer").value();  // Tables take turns at the pools.
  const table reopened = db->open_table("rows").value();
  reopened.insert({"p", "uncoloured"}).value();
  reopened.erase("1", "1").value();
  reopened.create_index("colour", {.on = {"colour"}}).value();
  BOOST_REQUIRE(db->admin().ranges("rows.colour")->at(0).pool == "indexes");
  ask<release_logs>().get();
  crash(/*power_was_cut=*/true);
  BOOST_TEST(open().open_table("rows")->verify_index("colour")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(a_view_is_not_ready_while_its_backfill_is_ahead_of_its_log) {
  settings.upkeep.interval = 1h;
  const table rows = create();
  declare_index("rows", "sums", {}, /*is_view=*/true);
  inside([&](const node& open, const served_table& table) {
    // As if another pool were slow: no follower can pass this write.
    const datetime slow = table.log->begin_write().position;
    rows.insert(coloured(1, "red")).value();
    index_follower follower = follower_of(open, table, "sums");
    work_until_idle(follower);
    BOOST_TEST((table.index("sums")->state() == index_state::building));
    table.log->end_write(slow, 0, {errc::unavailable, ""});
    work_until_idle(follower);
    BOOST_TEST((table.index("sums")->state() == index_state::ready));
  });
}

BOOST_AUTO_TEST_CASE(a_page_sees_the_whole_of_a_shard_that_is_newer_than_its_query) {
  db = open();
  const table rows = db->create_table("rows", {sharding::lookup, shard_key_rule::last(1)}).value();
  db->admin().assign_default("rows", "facts").value();
  rows.create_index("colour", {.on = {"colour"}}).value();
  inside([&](const node& open, const served_table& /*table*/) {
    const table_reader early(open.source(), "rows", steady_now() + 1h, open.closing());
    transaction both;
    rows.commit(both.insert(coloured(0, "red")).insert(coloured(7, "red"))).value();
    rows.wait_for_index("colour").value();
    // The planner passes over an index that is failing.
    const query_request request{red, {}};
    const index_choice chosen = choose_index(early, request);
    BOOST_REQUIRE(chosen.index);
    broken = actor_kind::index;
    rows.replace(coloured(7, "red")).value();
    const unapplied_log unapplied(early, *chosen.index, datetime());
    BOOST_TEST(build_index_page(early, request, chosen, &unapplied).entities.size() == 2U);
  });
}

BOOST_AUTO_TEST_CASE(the_loser_of_a_race_to_drop_a_local_index_changes_nothing) {
  settings.upkeep.interval = 1h;
  const table rows = create();
  rows.create_index("local", {.on = {"n"}, .local = true}).value();

  // All three find the index before the first has stored its change.
  disk.hold_syncs("catalog");
  const future<void> winner = ask<drop_index>("rows", "local");
  const future<void> rebuilding = ask<rebuild_index>("rows", "local");
  const future<void> dropping = ask<drop_index>("rows", "local");
  ask<get_balancing_advice>().get();
  disk.release_syncs();
  winner.get();
  BOOST_TEST(fails_with(rebuilding.wait(), errc::index_not_found, "just been"));
  BOOST_TEST(fails_with(dropping.wait(), errc::index_not_found, "just been"));
}

BOOST_AUTO_TEST_CASE(one_large_write_does_not_make_an_idle_index_stale) {
  settings.upkeep = {.interval = 1h, .backlog_max = 2000, .stale_after = 1ms};
  const table rows = create();
  const auto idle_since = deadline::clock::now();
  BOOST_REQUIRE(eventually([&] { return deadline::clock::now() > idle_since + 1ms; }));
  disk.hold_syncs("facts");
  auto writing = rows.async().insert(sized_entity("p", "r", 5000));
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  inside([](const node& /*open*/, const served_table& table) {
    table.index("colour")->mark_stale_if_stuck();
  });
  BOOST_TEST((info(rows).state == index_state::ready));
  disk.release_syncs();
}

BOOST_AUTO_TEST_CASE(followers_get_past_a_failed_write_once_its_pool_works_again) {
  const table rows = create();
  inside([](const node& open, const served_table& table) {
    // The table writes nothing more to that pool.
    table.log->end_write(table.log->begin_write().position,
                         open.context().map.catalog()->pool("indexes").id,
                         {errc::outcome_unknown, ""});
  });
  rows.insert(coloured(1, "red")).value();
  BOOST_TEST(rows.wait_for_index("colour", {}, 10s).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_sweep_earns_rest_only_for_the_entities_that_it_keeps) {
  settings.upkeep.interval = 1h;
  const table rows = create();
  rows.set_expiry({.age = 1h}).value();
  for (int id = 0; id < 3; ++id) rows.insert(coloured(id, "red")).value();
  time_passed = 2h;
  rows.insert(coloured(3, "red")).value();
  BOOST_TEST(ask<sweep_expired>(id_of("rows")).get() == 0.25);
  BOOST_TEST(ask<sweep_expired>(id_of("rows")).get() == 1.0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
