// Transactions across partitions, and multi-gets beside them.

#include "pooled_store.hpp"

#include <atomic>
#include <set>
#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// The accounts "ann" and "bob" are in the pool "one", and "yan" and "zoe" in "two".
struct two_pool_bank : pooled_store {
  two_pool_bank() {
    db.admin().move("accounts", "m", "two").value();
    for (const char* owner : owners) accounts.insert({owner, "", {{"balance", 100}}}).value();
  }

  static store_transaction transfer(const char* payer, const char* payee, int amount) {
    const patch debit = patch().increment("balance", -amount).only_if(prop("balance") >= amount);
    return store_transaction().add("accounts",
                                   transaction()
                                       .update(payer, "", debit)
                                       .update(payee, "", patch().increment("balance", amount)));
  }

  int balance(const char* owner) const {
    return db.open_table("accounts")->get(owner, "").value()["balance"].as<int>();
  }

  int total() const {
    std::vector<entity_key> keys;
    for (const char* owner : owners) keys.push_back({owner, ""});
    int sum = 0;
    for (const auto& each : accounts.get_many(keys).value())
      sum += each.value()["balance"].as<int>();
    return sum;
  }

  static constexpr std::array owners = {"ann", "bob", "yan", "zoe"};
  table accounts = db.create_table("accounts", {.split_points = {"m"}, .pool = "one"}).value();
  table receipts = db.create_table("receipts", {.pool = "two"}).value();
};

BOOST_FIXTURE_TEST_SUITE(store_transactions, two_pool_bank)

BOOST_AUTO_TEST_CASE(every_kind_of_operation_works_over_partitions_and_tables) {
  receipts.insert({"old", "1"}).value();
  const std::vector<etag> left =
      db.commit(transfer("ann", "zoe", 30)
                    .add("Receipts", transaction()
                                         .insert({"new", "1", {{"amount", 30}}})
                                         .erase("old", "1")
                                         .check_absent("old", "2"))
                    .add("accounts", transaction()
                                         .check("bob", "", prop("balance") == 100)
                                         .merge({"yan", "", {{"name", "Yan"}}})))
          .value();
  const auto found = db.get_many({{"accounts", "ann", ""},
                                  {"receipts", "old", "1"},
                                  {"accounts", "zoe", ""},
                                  {"receipts", "new", "1"},
                                  {"accounts", "yan", ""}})
                         .value();
  BOOST_TEST((balance("ann") == 70 && balance("zoe") == 130 && !found.at(1)));
  BOOST_TEST(found.at(4).value().properties.size() == 2U);
  const std::vector<etag> expected = {
      found[0].value().etag, found[2].value().etag, found[3].value().etag, {}, {}, {},
      found[4].value().etag};
  BOOST_TEST((left == expected));
}

BOOST_AUTO_TEST_CASE(a_refusal_names_its_operation_and_changes_nothing) {
  for (const auto& [payer, payee] : {std::pair("ann", "bob"), {"ann", "zoe"}, {"zoe", "ann"}}) {
    BOOST_TEST_INFO_SCOPE(payer << " to " << payee);
    const auto overdrawn = db.commit(transfer(payer, payee, 101));
    BOOST_TEST(fails_with(overdrawn, errc::condition_failed, "in table accounts"));
    BOOST_TEST((overdrawn.error().operation() == 0U));
    const auto absent =
        db.commit(transfer(payer, payee, 1).add("receipts", transaction().erase("no", "such")));
    BOOST_TEST((absent.error() == errc::not_found && absent.error().operation() == 2U));
    BOOST_TEST((balance(payer) == 100 && balance(payee) == 100));
  }
}

BOOST_AUTO_TEST_CASE(a_transaction_that_is_wrong_in_itself_is_refused) {
  const auto refusal_of = [&](const char* table, const transaction& more) {
    return db.commit(transfer("ann", "zoe", 1).add(table, more)).error();
  };
  const auto is = [](const error& refusal, errc code, std::size_t operation) {
    return refusal == code && refusal.operation() == operation;
  };
  BOOST_TEST(is(refusal_of("nothing", transaction().insert({"p", "r"})), errc::table_not_found, 2));
  BOOST_TEST(is(refusal_of("ACCOUNTS", transaction().erase("zoe", "")), errc::duplicate_entity, 2));
  BOOST_TEST(is(refusal_of("receipts", transaction().insert({"a/b", ""})), errc::invalid_key, 2));
  const entity partial = accounts.get("bob", "", {"name"}).value();
  BOOST_TEST(is(refusal_of("accounts", transaction().replace(partial)), errc::invalid_argument, 2));
  BOOST_TEST(
      fails_with(refusal_of("receipts", transaction().advance("x")), errc::invalid_argument));
  BOOST_TEST(fails_with(db.commit(store_transaction()), errc::invalid_argument, "empty"));
  BOOST_TEST(fails_with(db.commit(transfer("ann", "zoe", 1).request_id(repeated("x", 256))),
                        errc::invalid_argument, "255"));

  transaction many;
  for (int i = 0; i < 98; ++i) many.insert({std::to_string(i), ""});
  BOOST_TEST(is(refusal_of("receipts", transaction(many).insert({"", ""})),
                errc::too_many_operations, 100));
  BOOST_TEST(balance("ann") == 100);
  BOOST_TEST(refusal_of("receipts", many) == errc::ok);
  BOOST_TEST(receipts.count().value() == 98U);
  BOOST_TEST(fails_with(accounts.commit(many), errc::mixed_partitions));
}

BOOST_AUTO_TEST_CASE(a_repeat_with_a_request_id_returns_the_first_result_wherever_the_range_is) {
  const store_transaction payment = transfer("ann", "zoe", 100).request_id("payment");
  const std::vector<etag> first = db.commit(payment).value();
  BOOST_TEST((db.commit(payment).value() == first));
  db.admin().move("accounts", "a", "two").value();
  reopen();
  BOOST_TEST((db.commit(payment).value() == first));
  BOOST_TEST(fails_with(db.commit(transfer("ann", "zoe", 0).request_id("payment")),
                        errc::invalid_argument, "same request id"));
  BOOST_TEST((balance("ann") == 0 && balance("zoe") == 200));
  BOOST_TEST(db.open_table("accounts")->count().value() == 4U);

  // A refusal does not use the id up.
  const store_transaction later = transfer("ann", "bob", 5).request_id("later");
  BOOST_TEST(fails_with(db.commit(later), errc::condition_failed));
  db.commit(transfer("zoe", "ann", 5)).value();
  BOOST_TEST(db.commit(later).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(only_the_repeat_of_a_function_may_write_other_values) {
  const auto halve = [](transaction_scope& scope) {
    const int seen = scope.get("accounts", "ann", "").value()["balance"].as<int>();
    scope.add("accounts", transaction().merge({"ann", "", {{"balance", seen / 2}}}))
        .request_id("f");
  };
  BOOST_TEST((db.transact(halve).value() == db.transact(halve).value() && balance("ann") == 50));

  const auto guarded = [](int amount) {
    return transfer("bob", "zoe", amount).if_unchanged({"accounts", "eve", ""}, {}).request_id("g");
  };
  db.commit(guarded(1)).value();
  BOOST_TEST(fails_with(db.commit(guarded(2)), errc::invalid_argument, "same request id"));
}

BOOST_AUTO_TEST_CASE(repeats_that_are_sent_at_once_commit_once) {
  std::vector<pending<std::vector<etag>>> tries;
  while (tries.size() < 20)
    tries.push_back(db.async().commit(transfer("ann", "zoe", 1).request_id("x")));
  std::set<datetime> versions;
  for (auto& each : tries) versions.insert(each.wait()->at(1).timestamp());
  BOOST_TEST((versions.size() == 1 && balance("zoe") == 101));
}

BOOST_AUTO_TEST_CASE(the_sum_holds_in_every_multi_get_while_ranges_split_and_move) {
  std::atomic<int> failures = 0;
  std::atomic<int> transfers = 0;
  std::vector<std::jthread> threads;
  for (std::size_t t = 0; t < 4; ++t) {
    threads.emplace_back([&, t](const std::stop_token& stop) {
      for (std::size_t i = 0; !stop.stop_requested(); ++i, ++transfers) {
        const error outcome =
            db.commit(transfer(owners[t], owners[(t + 1 + (i % 3)) % 4], 7)).error();
        if ((outcome && outcome != errc::condition_failed) || total() != 400) ++failures;
      }
    });
  }
  for (int round = 0; round < 4; ++round) {
    BOOST_REQUIRE(eventually([&] { return transfers > 40 * round; }));
    db.admin().split("accounts", "b").value();
    db.admin().move("accounts", "z", round % 2 == 0 ? "one" : "two").value();
    db.admin().merge("accounts", "b").value();
  }
  threads.clear();
  BOOST_TEST(failures == 0);
  BOOST_TEST(db.admin().check()->faults.empty());
}

BOOST_AUTO_TEST_CASE(plain_writes_keep_their_order_among_transactions_on_their_entities) {
  std::vector<pending<std::vector<etag>>> transfers;
  std::vector<pending<entity>> counts;
  for (int i = 0; i < 100; ++i) {
    transfers.push_back(db.async().commit(transfer("ann", "zoe", 1)));
    counts.push_back(accounts.async().update("zoe", "", patch().increment("count")));
    counts.push_back(
        accounts.async().update("zoe", "other", patch().increment("count").create_if_absent()));
  }
  for (auto& each : transfers) each.wait().value();
  for (std::size_t i = 0; i < counts.size(); ++i)
    BOOST_TEST(counts[i].wait().value()["count"].as<std::int64_t>() == std::int64_t((i / 2) + 1));
  BOOST_TEST(balance("zoe") == 200);
}

BOOST_AUTO_TEST_CASE(a_function_runs_again_if_what_it_read_has_changed_or_has_come_to_exist) {
  int runs = 0;
  const auto audit = [&](transaction_scope& scope) {
    const int seen = scope.get("accounts", "zoe", "").value()["balance"].as<int>();
    const bool is_frozen = bool(scope.get("receipts", "freeze", ""));
    if (++runs == 1) db.commit(transfer("ann", "zoe", 1)).value();
    if (runs == 2) receipts.insert({"freeze", ""}).value();
    BOOST_TEST(scope.get("accounts", "zoe", "").value()["balance"].as<int>() == seen);
    scope.add("accounts",
              transaction().merge({"bob", "", {{"seen", seen}, {"frozen", is_frozen}}}));
  };
  db.transact(audit).value();
  const entity written = accounts.get("bob", "").value();
  BOOST_TEST((runs == 3 && written["seen"].as<int>() == 101 && written["frozen"].as<bool>()));
}

BOOST_AUTO_TEST_CASE(the_error_of_a_function_counts_only_if_its_reads_still_hold) {
  int runs = 0;
  const auto demand_funds = [&](transaction_scope& scope) -> result<void> {
    const int seen = scope.get("accounts", "zoe", "").value()["balance"].as<int>();
    if (++runs == 1) db.commit(transfer("ann", "zoe", 1)).value();
    scope.add("receipts", transaction().insert({"never", ""}));
    return error(errc::condition_failed, "only " + std::to_string(seen));
  };
  BOOST_TEST(fails_with(db.transact(demand_funds), errc::condition_failed, "only 101"));
  const auto ignore_failure = [](transaction_scope& scope) {
    std::ignore = scope.get("nothing", "p", "r");
    scope.add("receipts", transaction().insert({"never", ""}));
  };
  BOOST_TEST(fails_with(db.transact(ignore_failure), errc::table_not_found));
  BOOST_TEST(receipts.count().value() == 0U);

  const auto stale = db.commit(transfer("ann", "bob", 1).if_unchanged({"accounts", "zoe", ""}, {}));
  BOOST_TEST(fails_with(stale, errc::conflict, "'zoe'"));
}

BOOST_AUTO_TEST_CASE(functions_that_contend_all_get_through) {
  const auto move_one = [](transaction_scope& scope) {
    entity payer = scope.get("accounts", "ann", "").value();
    entity payee = scope.get("accounts", "zoe", "").value();
    payer["balance"] = payer["balance"].as<int>() - 1;
    payee["balance"] = payee["balance"].as<int>() + 1;
    scope.add("accounts", transaction().insert_or_replace(payer).insert_or_replace(payee));
  };
  std::vector<std::jthread> threads;
  while (threads.size() < 8) {
    threads.emplace_back([&] {
      for (int i = 0; i < 5; ++i) std::ignore = db.transact(move_one);
    });
  }
  threads.clear();
  BOOST_TEST((balance("ann") == 60 && balance("zoe") == 140));
}

BOOST_AUTO_TEST_CASE(the_feed_marks_the_parts_with_one_id_and_indexes_follow_them) {
  accounts.create_index("local", {.on = {"balance"}, .local = true}).value();
  accounts.create_index("global", {.on = {"balance"}}).value();
  for (const table& each : {accounts, receipts}) each.enable_feed(1h).value();
  db.commit(transfer("ann", "zoe", 1).add("receipts", transaction().insert({"1", ""}))).value();
  db.commit(transfer("ann", "bob", 1)).value();
  accounts.erase("yan", "").value();

  std::vector<change_group> groups = receipts.read_changes()->groups;
  for (feed_query next{.wait = 10s}; groups.size() < 6;) {
    const change_page found = accounts.read_changes(next).value();
    groups.insert(groups.end(), found.groups.begin(), found.groups.end());
    next.token = found.token;
  }
  std::map<std::string, std::set<std::string>> by_id;
  for (const change_group& each : groups) by_id[each.transaction_id].insert(each.partition_key);
  BOOST_TEST(by_id.size() == 3U);
  BOOST_TEST((by_id[groups[0].transaction_id] == std::set<std::string>{"1", "ann", "zoe"}));
  BOOST_TEST((by_id[""] == std::set<std::string>{"yan"}));
  for (const char* index : {"local", "global"})
    BOOST_TEST(accounts.verify_index(index)->faults == 0U);
}

BOOST_AUTO_TEST_CASE(a_transaction_makes_the_shards_that_it_needs) {
  const table_options by_suffix{.sharding = sharding::lookup,
                                .shard_key = shard_key_rule::after_last("-")};
  const table orders = db.create_table("orders", by_suffix).value();
  BOOST_TEST(!db.get_many({{"orders", "1-north", ""}})->at(0));
  db.commit(store_transaction().add("orders",
                                    transaction().insert({"1-north", ""}).insert({"2-south", ""})))
      .value();
  BOOST_TEST(orders.count().value() == 2U);
  const auto hopeless = store_transaction().add("orders", transaction().erase("3-west", ""));
  BOOST_TEST(fails_with(db.commit(hopeless), errc::not_found));
  BOOST_TEST(db.admin().ranges("orders")->size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
