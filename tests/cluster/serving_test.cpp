// A cluster in good health. The API's and the model's tests also run on one.

#include "cluster/ledger.hpp"
#include "cluster/process_cluster.hpp"
#include "router.hpp"

#include <algorithm>
#include <future>

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(serving)

BOOST_FIXTURE_TEST_CASE(a_client_goes_straight_to_the_owner, process_cluster) {
  spread_table();
  const table rows = connect("a").open_table("rows").value();
  process("a").freeze();
  process("c").freeze();
  rows.insert({"b", "1"}).value();
  BOOST_TEST(rows.get("b", "1")->row_key == "1");
}

BOOST_FIXTURE_TEST_CASE(a_node_that_has_just_started_gets_its_share_of_a_new_table,
                        process_cluster) {
  for (const std::string node : {"d", "e"}) {
    start(node);
    db.create_table("for" + node, {.sharding = sharding::hash}).value();
    BOOST_TEST(db.admin().ranges("for" + node)->size() == 32U);
    BOOST_TEST(db.admin().status()->pools.back().ranges > 0U);
  }
}

BOOST_FIXTURE_TEST_CASE(writes_in_flight_keep_their_order_across_moves, process_cluster) {
  const table rows = spread_table();
  const admin layout = connect("a").admin();
  std::atomic<int> moves = 0;
  examples::background_load moving(1, [&](std::size_t /*thread*/) {
    layout.move("rows", "a", ++moves % 2 == 0 ? "a" : "b").value();
  });
  while (moves < 20) {
    std::vector<pending<etag>> writes;
    for (int i = 0; i < 50; ++i) writes.push_back(rows.async().insert_or_replace({"a", "r"}));
    datetime last;
    for (pending<etag>& each : writes) {
      const datetime stamp = each.wait()->timestamp();
      BOOST_REQUIRE((std::exchange(last, stamp) < stamp));
    }
  }
  moving.stop();
}

BOOST_FIXTURE_TEST_CASE(every_node_erases_the_log_of_a_disabled_feed, process_cluster) {
  const table rows = spread_table();
  rows.enable_feed().value();
  for (const char* node : {"a", "b", "c"}) {
    rows.insert({node, "1"}).value();
    BOOST_TEST(eventually([&] { return log_entries_of(node) == 1U; }), node);
  }
  rows.disable_feed().value();
  for (const char* node : {"a", "b", "c"})
    BOOST_TEST(eventually([&] { return log_entries_of(node) == 0U; }), node);
}

BOOST_FIXTURE_TEST_CASE(a_range_moves_with_a_log_entry_that_is_larger_than_a_message,
                        process_cluster) {
  const table rows = spread_table();
  constexpr std::size_t entities = 24;
  transaction erasure;
  for (std::size_t i = 0; i < entities; ++i) {
    entity large{"a", std::to_string(i)};
    for (int each = 0; each < 15; ++each)
      large["p" + std::to_string(each)] = binary(60'000, std::byte{1});
    rows.insert(large).value();
    erasure.erase(large.partition_key, large.row_key);
  }
  rows.enable_feed().value();
  rows.commit(erasure).value();  // The entry has all 21 MB of what was there before.

  db.admin().move("rows", "a", "b").value();
  BOOST_TEST(pool_of("a") == "b");
  db.admin().drain_pool("a").value();
  BOOST_TEST(connect("a").open_table("rows")->count().value() == 0U);
  const change_page fed = rows.read_changes().value();
  BOOST_REQUIRE(fed.groups.size() == 1U);
  BOOST_TEST(fed.groups[0].changes.size() == entities);
}

BOOST_FIXTURE_TEST_CASE(every_node_finds_an_acknowledged_write_to_a_new_shard, process_cluster) {
  db.create_table("rows",
                  {.sharding = sharding::lookup, .shard_key = shard_key_rule::after_last("@")})
      .value();
  std::vector<table> through;
  for (const char* each : {"a", "b", "c"})
    through.push_back(connect(each).open_table("rows").value());

  // The writers meet on each suffix, so that some write to a shard that another is still creating.
  const auto write_and_read = [&](std::size_t writer) {
    for (int suffix = 0; suffix < 40; ++suffix) {
      const std::string partition = std::to_string(writer) + "@" + std::to_string(suffix);
      through[writer].insert({partition, "r"}).value();
      for (const table& each : through) {
        if (!each.get_many({{partition, "r"}})->at(0)) throw exception(errc::not_found, partition);
        each.get(partition, "r").value();
      }
    }
  };
  std::vector<std::future<void>> writers;
  for (std::size_t i = 0; i < through.size(); ++i)
    writers.push_back(std::async(std::launch::async, write_and_read, i));
  for (std::future<void>& each : writers) each.get();

  db.admin().reserve_pool("b").value();
  process("b").freeze();
  through[0].insert({"p@missed", "r"}).value();
  auto woken = through[1].async().get_many({{"p@missed", "r"}});
  process("b").thaw();
  const auto found = woken.wait();
  BOOST_TEST((found ? found->at(0).has_value() : found.error() == errc::unavailable));
}

BOOST_AUTO_TEST_CASE(a_node_joins_is_given_its_share_and_is_drained_under_load) {
  process_cluster nodes("[balancing]\ninterval = \"100ms\"\n");
  const admin layout = nodes.db.admin();
  ledger writes(nodes.db.create_table("rows", {.sharding = sharding::hash, .shards = 8}).value(),
                {"p", "q", "r", "s", "t", "u"});

  nodes.start("d");
  BOOST_TEST(eventually([&] { return layout.status()->pools.at(3).ranges > 0; }));
  BOOST_TEST(writes.makes_progress());

  layout.drain_pool("a").value();
  BOOST_TEST(layout.status()->pools.at(0).ranges == 0U);
  layout.remove_pool("a").value();
  nodes.stop("a");
  BOOST_TEST(eventually(
      [&] { return layout.status()->nodes.size() == 3 && !nodes.supervisor().empty(); }));
  writes.check();
}

BOOST_AUTO_TEST_CASE(load_is_split_and_moved_to_other_nodes) {
  process_cluster nodes("[balancing]\ninterval = \"100ms\"\nsplit_rate = 100\nbusy_rate = 50\n");
  const table rows = nodes.db.create_table("rows", {.pool = "b"}).value();
  std::atomic<int> next = 0;
  examples::background_load load(4, [&](std::size_t /*thread*/) {
    rows.insert_or_replace({std::to_string(++next * 37 % 100), "r"}).value();
  });
  BOOST_TEST(eventually([&] {
    return std::ranges::any_of(nodes.db.admin().ranges("rows").value(),
                               [](const range_info& each) { return each.pool != "b"; });
  }));
  load.stop();
}

BOOST_AUTO_TEST_CASE(a_call_ends_if_no_link_can_be_made_to_its_node) {
  cluster_map map;
  map.learn(std::vector{node_descriptor{"a", "tcp://127.0.0.1:1", {}, {}}});
  std::promise<error> ended;
  detail::router calls(
      map,
      [](const node_descriptor& /*target*/) -> std::shared_ptr<detail::link> {
        throw exception(errc::invalid_argument, "the certificate has expired");
      },
      "a", make_thread_pool());
  calls.send(detail::outgoing_call::for_bytes(
                 "list_tables", detail::call_kind::short_read, "", deadline::never().resolve({}),
                 [&](const result<std::string>& reply) { ended.set_value(reply.error()); }),
             {});
  BOOST_TEST(fails_with(ended.get_future().get(), errc::invalid_argument, "certificate"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
