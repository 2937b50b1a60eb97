// A node serves only what it can show to be current.

#include <tablecast/cluster.hpp>

#include "cluster/process_cluster.hpp"
#include "etcd_client.hpp"
#include "etcd_keys.hpp"

namespace tablecast::testing {
namespace {

struct doubtful_node : process_cluster {
  void copy_b() const {
    copy(directory_of("b"), directory_of("copy"), std::filesystem::copy_options::recursive);
  }

  result<cluster_node> open_copy() const {
    return open_node(directory_of("copy"), {"b", {etcd.url()}, "127.0.0.1:0"}, {.log = {}});
  }

  std::string incarnation_of_b() const {
    const auto client = cluster::connect_to_etcd({"test", {etcd.url()}});
    return client->transact({{}, {cluster::etcd::get(cluster::keys::incarnations + "b")}})
        .found.at(0)
        .at(0)
        .value;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fencing, doubtful_node)

BOOST_AUTO_TEST_CASE(a_node_with_neither_etcd_nor_peers_does_not_serve_half_a_table) {
  const table rows = db.create_table("rows", {.sharding = sharding::lookup,
                                              .shard_key = shard_key_rule::after_last("@")})
                         .value();
  rows.insert({"p@early", "r"}).value();
  db.admin().move("rows", "p@early", "b").value();
  kill("b");
  rows.insert({"p@late", "r"}).value();
  for (const char* each : {"a", "c"}) kill(each);
  etcd.kill();

  start("b");
  const auto count = [&] {
    return detail::capture<std::uint64_t>(
        [&] { return connect("b").open_table("rows")->count().value(); });
  };
  BOOST_TEST(fails_with(count(), errc::unavailable, "etcd"));
  BOOST_TEST(has_problem("b", "node"));
  examples::child_process exporter(
      {TABLECAST_PROGRAM, "--store", address_of("b"), "export", "rows", directory_of("rows.csv")});
  BOOST_TEST(exporter.finish() != 0);

  for (const char* each : {"a", "c"}) start(each);
  BOOST_REQUIRE(eventually([&] { return !count().error(); }));
  BOOST_TEST(count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(a_running_node_that_loses_both_stops_serving_until_either_is_back) {
  const table rows = spread_table();
  rows.insert({"c", "1"}).value();
  etcd.kill();
  kill("a");
  BOOST_TEST(eventually([&] { return rows.get("c", "1").error() == errc::unavailable; }));
  BOOST_TEST(fails_with(rows.insert({"c", "2"}), errc::unavailable));
  etcd.start();
  BOOST_TEST(eventually([&] { return !rows.get("c", "1").error(); }));
}

BOOST_AUTO_TEST_CASE(an_old_copy_of_a_nodes_directory_is_refused) {
  const table rows = spread_table();
  stop("b");
  copy_b();
  start("b");
  connect("b").open_table("rows")->insert({"b", "1"}).value();

  BOOST_TEST(fails_with(open_copy(), errc::locked, "old copy"));
  stop("b");
  // Trying again does not bring it up to date.
  for (int tries = 0; tries < 5; ++tries)
    BOOST_TEST(fails_with(open_copy(), errc::locked, "old copy"));
  start("b");
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
}

BOOST_AUTO_TEST_CASE(the_other_nodes_refuse_it_when_etcd_is_down) {
  const table rows = spread_table();
  stop("b");
  copy_b();
  start("b");
  etcd.kill();

  BOOST_TEST(fails_with(open_copy(), errc::locked, "old copy"));
  BOOST_TEST(eventually([&] { return !rows.insert_or_replace({"b", "1"}).error(); }));
  kill("b");
  BOOST_TEST(fails_with(open_copy(), errc::locked, "old copy"));
}

BOOST_AUTO_TEST_CASE(a_copy_of_a_running_node_is_old_once_the_node_has_written) {
  const table rows = spread_table();
  process("b").freeze();
  copy_b();
  process("b").thaw();
  // The first change may be one that the copy has too.
  for (int changes = 0; changes < 2; ++changes) {
    const std::string before = incarnation_of_b();
    BOOST_REQUIRE(eventually(
        [&] { return rows.insert_or_replace({"b", "1"}) && incarnation_of_b() != before; }));
  }
  kill("b");
  BOOST_TEST(fails_with(open_copy(), errc::locked, "old copy"));
  start("b");
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
