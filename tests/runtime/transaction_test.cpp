// Transactions across pools, stopped or disturbed at chosen steps.

#include "rig.hpp"
#include "transaction/erasure_cutoff.hpp"

#include "pool/transaction_records.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// "ann" is in the pool "deciding", and "zoe" in "other". The pool "spare" is empty.
struct three_pool_bank : rig {
  explicit three_pool_bank(durability promised = durability::synced) {
    settings.durability = promised;
    settings.memory_budget = 16 << 20;
    settings.pools = {{"deciding"}, {"other"}, {"spare"}};
    settings.balancing = {.enabled = false};
    stop_periodic_work();
    db = open();
    db->create_table("accounts", {.split_points = {"m"}, .pool = "deciding"}).value();
    for (const char* owner : {"ann", "zoe"}) accounts().insert({owner, "", {{"n", 100}}}).value();
    db->admin().move("accounts", "m", "other").value();
  }

  table accounts() const { return db.value().open_table("accounts").value(); }
  int balance(const char* owner) const { return accounts().get(owner, "").value()["n"].as<int>(); }

  static store_transaction transfer() {
    return store_transaction().add("accounts", transaction()
                                                   .update("ann", "", patch().increment("n", -1))
                                                   .update("zoe", "", patch().increment("n", 1)));
  }

  /// Leaves its intent stored, and its commit waiting for a sync.
  pending<std::vector<etag>> commit_halfway(const store_transaction& whole = transfer()) {
    disk.hold_syncs("deciding");
    auto committing = db.value().async().commit(whole);
    BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
    return committing;
  }

  /// The intents, commit records and request ids, and the claims among the rows.
  std::size_t count_records() const {
    std::size_t found = 0;
    with_node([&](const node& open) {
      for (const pool_ptr& each : open.context().map.pools()) {
        const database& data = each->data();
        found += stored_intents(data, region::everything()).size() +
                 stored_commit_records(data).size() +
                 stored_request_expiries(data, {}, datetime::max()).size();
        entity_key decoded;
        data.scan(column::rows, {"", end_of_keys}, direction::ascending, {},
                  [&](std::string_view key, std::string_view /*stored*/) {
                    found += decode_row_key(key, decoded) ? 0 : 1;
                    return true;
                  });
      }
    }).value();
    return found;
  }

  std::optional<store> db;
};

BOOST_AUTO_TEST_SUITE(transactions_across_pools)

BOOST_AUTO_TEST_CASE(a_crash_at_any_step_leaves_all_of_it_or_none_and_nothing_held) {
  for (const auto& [promised, power_was_cut] : {std::pair(durability::synced, false),
                                                {durability::synced, true},
                                                {durability::buffered, true}}) {
    bool died = true;
    for (std::size_t steps = 0; died; ++steps) {
      BOOST_TEST_INFO_SCOPE("step " << steps << ", power cut: " << power_was_cut);
      three_pool_bank test(promised);
      test.disk.die_after(steps);
      const errc outcome = test.db->commit(three_pool_bank::transfer()).error().code();
      died = test.disk.is_dead();
      test.crash(power_was_cut);

      test.db = test.open();
      BOOST_TEST(eventually([&] { return test.count_records() == 0; }));
      const int moved = 100 - test.balance("ann");
      BOOST_TEST(test.balance("zoe") == 100 + moved);
      if (outcome != errc::outcome_unknown) BOOST_TEST(moved == (outcome == errc::ok ? 1 : 0));
      test.db->commit(three_pool_bank::transfer()).value();
    }
  }
}

BOOST_FIXTURE_TEST_CASE(only_the_calls_that_meet_a_held_entity_wait, three_pool_bank) {
  auto committing = commit_halfway();
  const table rows = accounts();
  rows.insert({"zoe", "free"}).value();
  BOOST_TEST(rows.get_many({{"zoe", "free"}})->at(0).has_value());
  BOOST_TEST(rows.count(prop("n") == 100).value() == 2U);
  BOOST_TEST(fails_with(rows.get("zoe", "", 20ms), errc::timed_out));
  BOOST_TEST(fails_with(rows.get_many({{"zoe", ""}}, 20ms), errc::timed_out));
  BOOST_TEST(fails_with(rows.query_page(prop("PartitionKey") == "zoe", {}, 20ms), errc::timed_out));
  BOOST_TEST(fails_with(rows.erase("zoe", "", {}, 20ms), errc::timed_out));
  BOOST_TEST(fails_with(db.value().commit(transfer(), 500ms), errc::timed_out));

  std::stop_source stop;
  auto cancelled = rows.async().erase("zoe", "", {}, deadline(deadline(), stop.get_token()));
  auto doubled = rows.async().update("zoe", "", patch().increment("n", 101));
  stop.request_stop();
  disk.release_syncs();
  committing.wait().value();
  BOOST_TEST(fails_with(cancelled.wait(), errc::cancelled));
  BOOST_TEST(doubled.wait().value()["n"].as<int>() == 202);
}

BOOST_FIXTURE_TEST_CASE(an_intent_goes_with_its_range_through_a_split_and_a_move, three_pool_bank) {
  auto committing = commit_halfway();
  db.value().admin().split("accounts", "x").value();
  auto moving = db.value().admin().async().move("accounts", "zoe", "spare");
  BOOST_REQUIRE(
      eventually([&] { return db.value().admin().ranges("accounts")->back().pool == "spare"; }));
  BOOST_TEST(fails_with(accounts().get("zoe", "", 20ms), errc::timed_out));
  BOOST_TEST(!accounts().get_many({{"zoe", "free"}})->at(0));
  disk.release_syncs();
  committing.wait().value();
  moving.wait().value();
  BOOST_TEST((balance("ann") == 99 && balance("zoe") == 101));
  BOOST_TEST(eventually([&] { return count_records() == 0; }));
}

BOOST_FIXTURE_TEST_CASE(reads_that_wait_leave_the_threads_to_those_that_need_not, three_pool_bank) {
  auto committing = commit_halfway();
  const async_table rows = accounts().async();
  std::vector<pending<entity>> waiting;
  while (waiting.size() < 100) waiting.push_back(rows.get("zoe", ""));
  BOOST_TEST(!rows.get_many({{"bob", ""}}).wait()->at(0));
  disk.release_syncs();
  for (pending<entity>& each : waiting) BOOST_TEST(each.wait().value()["n"].as<int>() == 101);
  committing.wait().value();
}

BOOST_FIXTURE_TEST_CASE(a_pool_that_hangs_holds_no_entity_of_another_for_long, three_pool_bank) {
  disk.hold_syncs("other");
  auto committing = db.value().async().commit(transfer());
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  BOOST_TEST(balance("ann") == 100);
  disk.release_syncs();
  committing.wait().value();
  BOOST_TEST((balance("ann") == 99 && balance("zoe") == 101));
}

BOOST_FIXTURE_TEST_CASE(an_intent_that_cannot_be_applied_holds_only_its_own_entity,
                        three_pool_bank) {
  disk.hold_syncs("other");
  auto committing = db.value().async().commit(transfer());
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  disk.release_one_sync();
  BOOST_TEST(eventually([&] { return balance("ann") == 99; }));
  disk.release_syncs();
  committing.wait().value();
}

BOOST_FIXTURE_TEST_CASE(verifying_an_index_finds_a_key_that_has_lost_its_claim, three_pool_bank) {
  accounts().merge({"zoe", "", {{"name", "x"}}}).value();
  accounts().create_index("one", {.on = {"name"}, .unique = true}).value();
  const index_shape shape(describe_index("one", {.on = {"name"}, .unique = true}, false), {});
  const entity holder = accounts().get("zoe", "").value();
  const std::string key = shape.unique_keys_of({"zoe", ""}, record::of(holder).encode()).at(0);
  table_id index = 0;
  with_node([&](const node& open) {
    index = open.context().map.table_or_index("accounts.one")->id;
  }).value();
  BOOST_TEST(accounts().verify_index("one")->faults == 0U);
  write_internally({internal_write::kind::put, {{unique_claim::key_of(index, key)}}}).get();
  BOOST_TEST(accounts().verify_index("one")->faults == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_pool_can_be_removed_right_after_it_has_decided_one, three_pool_bank) {
  const admin layout = db.value().admin();
  db.value().commit(transfer()).value();
  layout.drain_pool("deciding").value();
  BOOST_TEST(layout.remove_pool("deciding").error() == errc::ok);
  BOOST_TEST(balance("zoe") == 101);
}

BOOST_AUTO_TEST_CASE(a_unique_index_that_is_declared_over_an_intent_finds_its_duplicate) {
  for (const bool is_local : {false, true}) {
    three_pool_bank test;
    const table names = test.db->create_table("names", {.pool = "other"}).value();
    names.insert({"p", "first", {{"name", "x"}}}).value();
    auto committing = test.commit_halfway(three_pool_bank::transfer().add(
        "names", transaction().insert({"p", "second", {{"name", "x"}}})));
    auto declaring =
        names.async().create_index("one", {.on = {"name"}, .local = is_local, .unique = true});
    BOOST_REQUIRE(eventually([&] { return !names.list_indexes()->empty(); }));
    test.disk.release_syncs();
    committing.wait().value();
    BOOST_TEST(fails_with(declaring.wait(), errc::unique_violation, "'second'"));
  }
}

BOOST_FIXTURE_TEST_CASE(a_key_is_taken_before_the_backfill_has_come_to_it, three_pool_bank) {
  accounts().merge({"zoe", "", {{"n", 1}}}).value();
  declare_index("accounts", "one", {.on = {"n"}, .unique = true});
  BOOST_TEST(
      fails_with(accounts().insert({"bob", "", {{"n", 1}}}), errc::unique_violation, "'zoe'"));
  accounts().insert({"bob", "", {{"n", 2}}}).value();
  BOOST_TEST(
      fails_with(accounts().merge({"zoe", "", {{"n", 2}}}), errc::unique_violation, "'bob'"));
  BOOST_TEST((accounts().list_indexes()->at(0).state == index_state::building));
}

BOOST_FIXTURE_TEST_CASE(claims_are_erased_once_their_keys_are_given_up, three_pool_bank) {
  accounts().merge({"zoe", "", {{"n", 1}}}).value();
  accounts().create_index("one", {.on = {"n"}, .unique = true}).value();
  for (int i = 0; i < 10; ++i) db.value().commit(transfer()).value();
  accounts().erase("ann", "").value();
  BOOST_TEST(eventually([&] { return count_records() == 1; }));
  BOOST_TEST(fails_with(accounts().insert({"bob", "", {{"n", 11}}}), errc::unique_violation));
}

BOOST_FIXTURE_TEST_CASE(a_request_id_is_forgotten_after_a_day_wherever_it_has_moved,
                        three_pool_bank) {
  settings.upkeep.interval = 10ms;
  db = open();
  const store_transaction once = transfer().request_id("once");
  db.value().commit(once).value();
  db.value().admin().move("accounts", "ann", "spare").value();
  time_passed = 23h;
  db.value().commit(once).value();
  BOOST_TEST(balance("zoe") == 101);
  time_passed = 25h;
  BOOST_REQUIRE(eventually([&] { return count_records() == 0; }));
  db.value().commit(once).value();
  BOOST_TEST(balance("zoe") == 102);
}

BOOST_AUTO_TEST_CASE(no_step_of_the_clock_erases_a_request_id_that_may_be_sent_again) {
  const datetime wall = datetime() + 1000h;
  const time_point steady = time_point() + 1h;
  constexpr auto delay = erasure_cutoff::delay;
  erasure_cutoff cutoff;
  BOOST_TEST((cutoff.advance(wall, steady) < wall));
  BOOST_TEST((cutoff.advance(wall + 24h, steady + 1s) < wall));
  BOOST_TEST((cutoff.advance(wall + 24h, steady + delay) == wall));
  BOOST_TEST((cutoff.advance(wall + 24h, steady + 2 * delay) == wall + 24h));
  // An id that is stored between a step back and another ahead is safe too.
  BOOST_TEST((cutoff.advance(wall, steady + 2 * delay + 1s) == wall));
  BOOST_TEST((cutoff.advance(wall + 24h, steady + 3 * delay) == wall));
}

BOOST_FIXTURE_TEST_CASE(closing_lets_the_accepted_ones_end, three_pool_bank) {
  accounts().create_index("one", {.on = {"name"}, .unique = true}).value();
  std::vector<pending<std::vector<etag>>> transfers;
  std::vector<pending<etag>> inserts;
  for (int i = 0; i < 20; ++i) {
    transfers.push_back(db.value().async().commit(transfer()));
    inserts.push_back(accounts().async().insert({"zoe", std::to_string(i), {{"name", i}}}));
  }
  db.value().close();
  for (auto& each : transfers) BOOST_TEST(each.wait().error() == errc::ok);
  for (auto& each : inserts) BOOST_TEST(each.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
