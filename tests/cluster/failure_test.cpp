// What callers see while a part of the cluster is down.

#include "cluster/process_cluster.hpp"

#include <algorithm>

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
  BOOST_TEST(rows.enable_feed().error() == errc::ok);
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

BOOST_AUTO_TEST_CASE(the_feed_and_an_expiry_rule_reach_a_node_that_was_away) {
  const table rows = spread_table();
  rows.insert({"b", "old", {{"until", datetime()}}}).value();
  kill("b");
  rows.enable_feed().value();
  rows.set_expiry({"until"}).value();

  start("b");
  const table there = connect("b").open_table("rows").value();
  BOOST_TEST(fails_with(there.get("b", "old"), errc::not_found));
  there.insert({"b", "new"}).value();
  BOOST_TEST(eventually([&] {
    const auto fed = rows.read_changes();
    return fed && std::ranges::any_of(fed->groups, [](const change_group& each) {
             return each.changes.at(0).after && each.changes[0].after->row_key == "new";
           });
  }));

  kill("b");
  rows.disable_feed().value();
  start("b");
  BOOST_TEST(eventually([&] { return log_entries_of("b") == 0U; }));
}

BOOST_AUTO_TEST_CASE(the_status_still_counts_what_a_dead_node_has) {
  const table rows = spread_table();
  for (const char* each : {"a", "b", "c"}) rows.insert({each, "1", {{"n", 1}}}).value();
  const store_status before = db.admin().status().value();
  BOOST_REQUIRE(before.tables.at(0).entities == 3U);
  kill("b");

  const store_status after = db.admin().status().value();
  BOOST_TEST(!after.nodes.at(1).is_up);
  BOOST_TEST(after.tables.at(0).entities == 3U);
  BOOST_TEST(!after.tables.at(0).is_count_exact);
  BOOST_TEST(after.tables.at(0).ranges == 3U);
  BOOST_TEST(after.pools.at(1).ranges == 1U);
  BOOST_TEST(after.tables.at(0).usage.stored_bytes == before.tables.at(0).usage.stored_bytes);
}

BOOST_AUTO_TEST_CASE(a_feeds_log_is_trimmed_while_a_node_is_down) {
  const table rows = spread_table();
  rows.enable_feed(1s).value();
  kill("b");
  for (const char* each : {"a", "c"}) rows.insert({each, "1"}).value();
  for (const char* each : {"a", "c"})
    BOOST_TEST(eventually([&] { return log_entries_of(each) == 0U; }), each);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(an_index_that_a_dead_node_holds_up_goes_stale_and_lets_the_log_go) {
  process_cluster nodes(std::string(process_cluster::no_balancing) +
                        "[upkeep]\nbacklog_max = \"1MiB\"\n");
  const table rows = nodes.spread_table();
  rows.create_index("by-n", {{"n"}}).value();
  nodes.kill("b");

  std::mt19937_64 random = seeded_random();
  binary noise(20'000);
  int written = 0;
  const auto write = [&] {
    std::ranges::generate(noise, [&] { return static_cast<std::byte>(random()); });
    rows.insert({"c", std::to_string(++written), {{"n", 1}, {"noise", noise}}}).value();
  };
  // The second time, it is the rebuilt index that cannot get on.
  for (int round = 0; round < 2; ++round) {
    BOOST_REQUIRE(eventually([&] {
      write();
      return nodes.log_entries_of("c") > 30U;
    }));
    BOOST_REQUIRE(eventually([&] {
      write();
      return nodes.log_entries_of("c").value_or(30) < 30U;
    }));
  }
  BOOST_TEST((rows.list_indexes()->at(0).state != index_state::ready));

  nodes.start("b");
  // A wait for an index that is rebuilt meanwhile ends then, and not at its deadline.
  BOOST_REQUIRE(eventually([&] { return !rows.wait_for_index("by-n", {}, 2min).error(); }));
  BOOST_TEST(rows.verify_index("by-n")->faults == 0U);
  BOOST_TEST(rows.verify_index("by-n")->rows == static_cast<std::uint64_t>(written));
}

}  // namespace tablecast::testing
