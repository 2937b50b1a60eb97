// A loop over a query or a view reads each partition at one moment, however many pages it takes.

#include "api/pooled_store.hpp"
#include "support/background_load.hpp"

#include <functional>
#include <future>
#include <map>
#include <set>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr int accounts_per_bank = 6;

struct banks : pooled_store {
  banks() { open_accounts({.pool = "one"}); }

  void open_accounts(const table_options& layout) {
    std::ignore = db.drop_table("accounts");
    accounts.emplace(db.create_table("accounts", layout).value());
    set_round(0);
  }

  /// In one transaction for each bank. The ranks of the accounts turn round.
  void set_round(int round) const {
    for (const char* bank : {"a", "m", "z"}) {
      transaction all;
      for (int i = 0; i < accounts_per_bank; ++i) {
        all.insert_or_replace(
            {bank,
             std::to_string(i),
             {{"round", round}, {"rank", (i + round) % accounts_per_bank}, {"open", true}}});
      }
      accounts->commit(all).value();
    }
  }

  /// Runs the loop with a new round, and `disturb`, after each entity.
  void check_loop(const filter& where, query_options options, std::size_t banks_read,
                  const std::function<void(int)>& disturb = {}) {
    options.page_size = 2;
    std::map<std::string, std::map<std::string, int>> rounds;
    int step = 0;
    for (const entity& each : accounts->query(where, options)) {
      const bool is_new =
          rounds[each.partition_key].emplace(each.row_key, each["round"].as<int>()).second;
      BOOST_TEST(is_new, each << " came twice");
      set_round(++last_round);
      if (disturb) disturb(++step);
    }
    BOOST_TEST(rounds.size() == banks_read);
    for (const auto& [bank, seen] : rounds) {
      BOOST_TEST(seen.size() == std::size_t{accounts_per_bank});
      for (const auto& [row, round] : seen) BOOST_TEST(round == seen.begin()->second, bank << row);
    }
  }

  std::optional<table> accounts;
  int last_round = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(loops, banks)

BOOST_AUTO_TEST_CASE(a_scan_shows_no_half_of_a_transaction) {
  check_loop({}, {}, 3);
  check_loop({}, {.descending = true}, 3);
  open_accounts({.sharding = sharding::hash, .shards = 4});
  check_loop({}, {}, 3);
}

BOOST_AUTO_TEST_CASE(splits_merges_and_moves_do_not_disturb_it) {
  const admin layout = db.admin();
  for (const bool descending : {false, true}) {
    layout.split("accounts", "m").value();
    check_loop({}, {.descending = descending}, 3, [&](int step) {
      if (step == 1) layout.merge("accounts", "m").value();
      if (step == 8) layout.move("accounts", "", descending ? "one" : "two").value();
      if (step == 9) layout.split("accounts", "n").value();
      if (step == 14) layout.merge("accounts", "n").value();
    });
  }
}

BOOST_AUTO_TEST_CASE(through_an_index_no_entity_comes_twice_or_is_missed) {
  const admin layout = db.admin();
  layout.split("accounts", "m").value();
  layout.move("accounts", "m", "two").value();
  accounts->create_index("keys", {.on = {"rank"}}).value();
  accounts->create_index("copies", {.on = {"rank"}, .include_all = true}).value();
  accounts->create_index("local", {.on = {"rank"}, .local = true}).value();
  accounts->create_index("open", {.on = {"open"}}).value();
  for (const bool descending : {false, true}) {
    check_loop({}, {.descending = descending, .index = "keys"}, 3);
    check_loop({}, {.descending = descending, .index = "copies"}, 3);
    check_loop(prop("PartitionKey") == "m", {.descending = descending, .index = "local"}, 1);
  }
  BOOST_TEST(accounts->explain(prop("open") == true)->index == "open");
  check_loop(prop("open") == true, {}, 3);
  check_loop({}, {.index = "keys"}, 3, [&](int step) {
    if (step == 2) layout.move("accounts", "m", "one").value();
    if (step == 4) accounts->drop_index("keys").value();
  });
}

BOOST_AUTO_TEST_CASE(an_index_or_a_view_that_is_being_written_gives_one_moment) {
  accounts->create_index("copies", {.on = {"rank"}, .include_all = true}).value();
  accounts->create_view("ranks", {.group_by = {"PartitionKey", "rank"}, .sum = {"round"}}).value();
  // In a slow build the writer would outrun the index actors, and each read would wait longer than
  // the last.
  examples::background_load writer(1, [&](std::size_t /*thread*/) {
    for (int round = 0; round < 20; ++round) set_round(++last_round);
    for (const char* each : {"copies", "ranks"}) accounts->wait_for_index(each).value();
  });
  for (int run = 0; run < 30; ++run) {
    std::map<std::string, std::multiset<double>> rounds;
    for (const entity& each :
         accounts->query({}, {.descending = run % 2 == 0, .page_size = 4, .index = "copies"}))
      rounds["index " + each.partition_key].insert(each["round"].as<int>());
    for (const view_row& group : accounts->view("ranks", {.page_size = 4}))
      rounds["view " + to_string(group.group[0])].insert(group.totals.at("round").sum);
    BOOST_TEST(rounds.size() == 6U);
    for (const auto& [bank, seen] : rounds)
      BOOST_TEST(seen.count(*seen.begin()) == std::size_t{accounts_per_bank}, bank);
  }
  writer.stop();
}

BOOST_AUTO_TEST_CASE(pages_that_are_fetched_by_token_are_separate_moments) {
  const page<entity> first = accounts->query_page({}, {.page_size = 2}).value();
  set_round(1);
  const page<entity> second =
      accounts->query_page({}, {.continuation = first.continuation}).value();
  BOOST_TEST(second.entities.at(0)["round"] == value(1));
}

BOOST_AUTO_TEST_CASE(a_pool_is_removed_only_once_no_loop_reads_it) {
  const admin layout = db.admin();
  {
    auto loop = accounts->query({}, {.page_size = 2});
    loop.begin();
    layout.drain_pool("one").value();
    BOOST_TEST(fails_with(layout.remove_pool("one"), errc::in_use, "loop"));
  }
  BOOST_TEST(layout.remove_pool("one").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_loop_that_stands_still_fails_clearly) {
  settings.snapshot_timeout = 50ms;
  reopen();
  auto loop = db.open_table("accounts")->query({}, {.page_size = 2});
  loop.begin();
  // The pool is free only once the snapshot has been given up.
  db.admin().drain_pool("one").value();
  BOOST_REQUIRE(eventually([&] { return static_cast<bool>(db.admin().remove_pool("one")); }));
  BOOST_TEST(fails_with(loop.collect(), errc::snapshot_expired, "snapshot_timeout"));
}

BOOST_AUTO_TEST_CASE(a_slow_loop_outlives_one_that_stands_still, *unless_clustered()) {
  settings.snapshot_timeout = 2s;
  reopen();
  const table ledger = db.create_table("ledger", {.pool = "two"}).value();
  for (int partition = 0; partition < 11; ++partition) {
    transaction rows;
    for (int row = 0; row < 100; ++row)
      rows.insert({std::to_string(partition), std::to_string(row)});
    ledger.commit(rows).value();
  }
  auto slow = ledger.query();
  auto next = slow.begin();
  auto idle = db.open_table("accounts")->query({}, {.page_size = 2});
  idle.begin();
  db.admin().drain_pool("one").value();

  // The slow loop stays within its first page until the other has lost its snapshot.
  auto removing = std::async(std::launch::async, [&] {
    return eventually([&] { return static_cast<bool>(db.admin().remove_pool("one")); });
  });
  std::size_t steps = 0;
  for (; removing.wait_for(100ms) == std::future_status::timeout; ++steps) ++next;
  BOOST_TEST(removing.get());
  BOOST_TEST(steps + slow.collect().value().size() == 1100U);
}

BOOST_AUTO_TEST_CASE(closing_the_store_ends_a_loop) {
  auto loop = accounts->query({}, {.page_size = 2});
  loop.begin();
  opener.close();
  BOOST_TEST(fails_with(loop.collect(), errc::closed));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
