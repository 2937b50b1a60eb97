// What callers see while a part of the cluster is down.

#include "cluster/process_cluster.hpp"

namespace tablecast::testing {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(failures, process_cluster)

BOOST_AUTO_TEST_CASE(only_a_dead_nodes_ranges_are_unavailable) {
  const table rows = spread_table();
  for (const char* each : {"a", "b", "c"}) rows.insert({each, "1", {{"n", 1}}}).value();
  rows.create_index("by-n", {{"n"}}).value();
  kill("b");

  // A call that merely ran into its deadline would say `timed_out`.
  BOOST_TEST(fails_with(rows.get("b", "1"), errc::unavailable));
  BOOST_TEST(fails_with(rows.insert({"b", "2"}), errc::unavailable));
  BOOST_TEST(fails_with(rows.query_page(), errc::unavailable, "node b"));
  BOOST_TEST(fails_with(rows.query_page(prop("n") == 1), errc::unavailable));
  BOOST_TEST(fails_with(rows.count(), errc::unavailable));
  BOOST_TEST(fails_with(rows.get_many({{"a", "1"}, {"b", "1"}}), errc::unavailable));
  BOOST_TEST(fails_with(rows.enable_feed(), errc::unavailable));
  BOOST_TEST(fails_with(db.admin().move("rows", "a", "b"), errc::unavailable));

  for (const char* each : {"a", "c"}) {
    rows.insert({each, "2", {{"n", 1}}}).value();
    BOOST_TEST(rows.count(prop("PartitionKey") == each).value() == 2U);
  }
  db.create_table("others", {.sharding = sharding::hash})->insert({"k", "r"}).value();
  BOOST_TEST(!db.admin().status()->nodes.at(1).is_up);

  start("b", /*moves=*/true);
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
  BOOST_TEST(rows.count(prop("n") == 1).value() == 5U);
  BOOST_TEST(connect("b").list_tables()->size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_loop_ends_once_a_node_has_lost_the_snapshot_that_it_kept) {
  const table rows = spread_table();
  for (const char* each : {"1", "2", "3"}) rows.insert({"b", each}).value();
  auto loop = rows.query({}, {.page_size = 1});
  loop.begin();
  kill("b");
  start("b");
  BOOST_REQUIRE(eventually([&] { return bool(rows.count()); }));
  BOOST_TEST(fails_with(loop.collect(), errc::snapshot_expired, "restarted"));
}

BOOST_AUTO_TEST_CASE(a_successor_takes_over_and_a_drain_is_finished) {
  const table rows = db.create_table("rows", {.sharding = sharding::hash, .pool = "b"}).value();
  for (int i = 0; i < 100; ++i) rows.insert({std::to_string(i), "r"}).value();
  BOOST_REQUIRE(supervisor() == "a");
  // With a reserved, the drain needs nothing of it but to be the supervisor.
  db.admin().reserve_pool("a").value();

  auto draining = db.admin().async().drain_pool("b");
  const auto pool_b = [&] { return db.admin().status()->pools.at(1); };
  BOOST_REQUIRE(eventually([&] { return pool_b().ranges < 32; }));
  kill("a");

  BOOST_TEST(eventually([&] { return supervisor() == "b" || supervisor() == "c"; }));
  BOOST_TEST(eventually([&] { return pool_b().ranges == 0; }));
  BOOST_TEST(eventually([&] { return !rows.count().error(); }));
  BOOST_TEST(rows.count().value() == 100U);
  db.create_table("later").value();
}

BOOST_AUTO_TEST_CASE(a_frozen_supervisor_wakes_to_what_its_successor_defined) {
  process("a").freeze();
  const store through_b = connect("b");
  BOOST_REQUIRE(
      eventually([&] { return !through_b.ensure_table("later", {.pool = "b"}).error(); }));
  process("a").thaw();

  const store through_a = connect("a");
  through_a.open_table("later")->insert({"p", "r"}).value();
  BOOST_TEST(fails_with(through_a.create_table("later"), errc::table_exists));
  BOOST_TEST(supervisor() != "a");
}

BOOST_AUTO_TEST_CASE(all_but_definitions_go_on_without_etcd) {
  const table rows = spread_table();
  rows.create_index("by-n", {{"n"}}).value();
  etcd.kill();

  BOOST_TEST(fails_with(db.create_table("later"), errc::unavailable, "etcd"));
  for (const char* each : {"a", "b", "c"}) rows.insert({each, "1", {{"n", 1}}}).value();
  db.admin().move("rows", "b", "c").value();
  stop("c");
  start("c");
  BOOST_TEST(eventually([&] {
    const auto found = rows.query_page(prop("n") == 1, {.index = "by-n"});
    return found && found->entities.size() == 3;
  }));

  etcd.start();
  BOOST_TEST(eventually([&] { return !db.ensure_table("later").error(); }));
}

BOOST_AUTO_TEST_CASE(a_node_that_restarts_without_etcd_learns_what_it_missed) {
  const table rows = db.create_table("rows", {.sharding = sharding::lookup,
                                              .shard_key = shard_key_rule::after_last("@")})
                         .value();
  db.admin().reserve_pool("b").value();
  rows.insert({"p@early", "r"}).value();
  kill("b");
  rows.insert({"p@late", "r"}).value();
  etcd.kill();

  start("b");
  BOOST_TEST(connect("b").open_table("rows")->count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(indexes_go_on_after_a_drop_that_etcd_never_stored) {
  const table rows = db.create_table("rows", {.pool = "a"}).value();
  rows.create_index("by-n", {{"n"}}).value();
  etcd.process().freeze();
  BOOST_REQUIRE(db.drop_table("rows").error());
  etcd.kill();

  BOOST_REQUIRE(
      eventually([&] { return !rows.insert_or_replace({"p", "r", {{"n", 1}}}).error(); }));
  BOOST_TEST(eventually([&] {
    const auto found = rows.query_page(prop("n") == 1, {.index = "by-n"});
    return found && found->entities.size() == 1;
  }));
}

BOOST_AUTO_TEST_CASE(a_reference_table_is_read_while_its_node_is_down) {
  const table rates = db.create_table("rates", {.pool = "b", .reference = true}).value();
  rates.insert({"EUR", "2019", {{"rate", 1}}}).value();
  rates.insert({"GBP", "2019", {{"rate", 2}}}).value();
  rates.erase("EUR", "2019").value();
  rates.insert({"JPY", "2019", {{"rate", 3}}}).value();
  start("d");
  const auto has_copy = [&](const char* node) {
    // Only a copy is read without its being metered on b. A get would not tell, since a node that
    // has none sends the client on to b, which answers from its own.
    const table local = connect(node).open_table("rates").value();
    return eventually([&] {
      const std::uint64_t before = db.admin().ranges("rates")->at(0).usage.operations;
      return local.count(prop("rate") == 3).value() == 1 &&
             db.admin().ranges("rates")->at(0).usage.operations == before;
    });
  };
  for (const char* each : {"a", "c", "d"}) BOOST_REQUIRE(has_copy(each));

  kill("b");
  kill("d");
  start("d");
  for (const char* each : {"a", "c", "d"}) {
    const table local = connect(each).open_table("rates").value();
    BOOST_TEST(eventually([&] { return !local.get("GBP", "2019").error(); }));
    BOOST_TEST(local.count().value() == 2U);
  }
  BOOST_TEST(fails_with(rates.insert({"CHF", "2019"}), errc::unavailable));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
