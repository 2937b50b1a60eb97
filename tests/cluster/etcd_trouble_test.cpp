// A cluster whose etcd is slow, full, or restored from a snapshot.

#include "cluster/etcd_proxy.hpp"
#include "cluster/process_cluster.hpp"
#include "etcd_client.hpp"
#include "etcd_keys.hpp"

#include <algorithm>
#include <atomic>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<cluster::etcd> client_for(const process_cluster& nodes) {
  return cluster::connect_to_etcd({"test", {nodes.etcd.url()}});
}

/// The revisions at which the nodes took their leases.
std::vector<cluster::etcd::revision> leases_of(const process_cluster& nodes) {
  const auto read =
      client_for(nodes)->transact({{}, {cluster::etcd::get_under(cluster::keys::live_nodes)}});
  std::vector<cluster::etcd::revision> taken;
  for (const cluster::etcd::entry& each : read.found.at(0)) taken.push_back(each.created);
  return taken;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(etcd_trouble)

BOOST_FIXTURE_TEST_CASE(an_etcd_that_takes_most_of_a_second_stops_nothing, process_cluster) {
  const table rows = spread_table();
  std::atomic<int> requests = 0;
  const etcd_proxy slow(etcd, [&](const std::string& /*request*/) {
    std::this_thread::sleep_for(900ms);
    ++requests;
    return true;
  });
  // With two URLs, each write takes two requests.
  etcd_url = slow.url() + "," + slow.url();
  for (const char* each : {"a", "b", "c"}) stop(each);
  for (const char* each : {"a", "b", "c"}) start(each);
  BOOST_REQUIRE(eventually(
      [&] { return !supervisor().empty() && leases_of(*this).size() == 3 && rows.count(); }));

  const auto leases = leases_of(*this);
  for (const int enough = requests + 60; requests < enough;) {
    for (const char* each : {"a", "b", "c"})
      rows.insert_or_replace({each, "1", {{"n", 1}}}).value();
  }
  db.create_table("later")->insert({"p", "r"}).value();
  db.admin().move("rows", "b", "c").value();
  BOOST_TEST(leases_of(*this) == leases);

  // Now etcd alone renews the others' right to serve.
  kill("b");
  for (const int enough = requests + 40; requests < enough;) {
    for (const char* each : {"a", "c"}) rows.insert_or_replace({each, "1", {{"n", 2}}}).value();
  }
  for (const char* each : {"a", "c"}) kill(each);
}

BOOST_AUTO_TEST_CASE(a_full_etcd_is_among_every_nodes_problems) {
  process_cluster nodes(process_cluster::no_balancing, {"--quota-backend-bytes=2000000"});
  const table rows = nodes.spread_table();
  const auto client = client_for(nodes);
  const cluster::etcd::transaction filling{{},
                                           {cluster::etcd::put("filler", repeated("x", 100'000))}};
  BOOST_REQUIRE(
      eventually([&] { return !detail::capture<void>([&] { client->transact(filling); }); }));

  for (const char* each : {"a", "b", "c"}) {
    BOOST_TEST(eventually([&] { return nodes.has_problem(each, "etcd alarm NOSPACE"); }), each);
    rows.insert({each, "1"}).value();
  }
  const examples::child_process shown({"sh", "-c", R"("$@" 2>&1 | grep NOSPACE)", "sh",
                                       TABLECAST_PROGRAM, "--store", nodes.address_of("b"),
                                       "status"});
  BOOST_TEST(!shown.read_line().empty());
  BOOST_TEST(nodes.db.create_table("later").error().message().find("quota") != std::string::npos);

  // It gets no lease, so the other nodes must vouch for it.
  nodes.stop("b");
  nodes.start("b");
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
}

BOOST_FIXTURE_TEST_CASE(a_restored_etcd_is_given_the_latest_catalog, process_cluster) {
  const table rows = spread_table();
  db.create_table("dropped").value();
  etcd.save_snapshot(directory_of("snapshot"));
  db.drop_table("dropped").value();
  stop("a");  // The snapshot's term ends.
  start("a");
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("later").error(); }));
  db.open_table("later")->insert({"p", "r"}).value();

  etcd.restore_snapshot(directory_of("snapshot"));
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("afterwards").error(); }));
  BOOST_TEST(eventually([&] { return !rows.insert_or_replace({"b", "1"}).error(); }));

  // A new node has only etcd and the repaired cluster to go by.
  start("d");
  const std::vector<std::string> tables{"afterwards", "later", "rows"};
  for (const char* each : {"a", "b", "c", "d"})
    BOOST_TEST(connect(each).list_tables().value() == tables, each);
  BOOST_TEST(connect("d").open_table("later")->count().value() == 1U);
}

BOOST_FIXTURE_TEST_CASE(so_is_one_whose_snapshot_has_the_present_supervisor, process_cluster) {
  etcd.save_snapshot(directory_of("snapshot"));
  db.create_table("later").value();
  kill("b");
  etcd.restore_snapshot(directory_of("snapshot"));
  BOOST_TEST(eventually([&] { return has_problem("c", "etcd catalog"); }));
  start("b");
  BOOST_TEST(eventually([&] { return !has_problem("c", "etcd catalog"); }));
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("afterwards").error(); }));
  BOOST_TEST(db.list_tables()->size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(and_one_that_is_restored_while_the_nodes_are_down, process_cluster) {
  etcd.save_snapshot(directory_of("snapshot"));
  stop("a");
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("later").error(); }));
  for (const char* each : {"b", "c"}) stop(each);
  etcd.restore_snapshot(directory_of("snapshot"));

  // The node that starts first knows as little as etcd, but only until the next has started.
  start("a");
  const store first = connect("a");
  start("b");
  BOOST_TEST(first.list_tables()->size() == 1U);
  start("c");
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("afterwards").error(); }));
  for (const char* each : {"a", "b", "c"})
    BOOST_TEST(connect(each).list_tables()->size() == 2U, each);
}

BOOST_FIXTURE_TEST_CASE(a_node_keeps_what_a_restored_cluster_has_gone_on_without, process_cluster) {
  stop("a");
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("earlier").error(); }));
  start("a");
  stop("a");
  etcd.save_snapshot(directory_of("snapshot"));
  BOOST_REQUIRE(eventually([&] { return !db.ensure_table("later", {.pool = "b"}).error(); }));
  db.open_table("later")->insert({"p", "r"}).value();
  for (const char* each : {"b", "c"}) stop(each);
  etcd.restore_snapshot(directory_of("snapshot"));

  start("a");
  const admin alone = connect("a").admin();
  for (int i = 0; i < 10; ++i)
    BOOST_REQUIRE(eventually([&] { return !alone.annotate("", "n", std::to_string(i)).error(); }));
  start("b");
  BOOST_TEST(eventually([&] { return has_problem("b", "catalog"); }));
  const store_metrics kept = connect("b").admin().metrics().value();
  BOOST_TEST(std::ranges::count(kept.tables, "later", &table_metrics::name) == 1);
}

BOOST_FIXTURE_TEST_CASE(etcd_is_not_told_of_ranges, process_cluster) {
  spread_table();
  const auto split = [&](int number) {
    db.admin().split("rows", "b" + std::to_string(number)).value();
  };
  for (int i = 0; i < 200; ++i) split(i);
  const auto client = client_for(*this);
  cluster::etcd::operation changes{cluster::etcd::operation::kind::get, "a", "z"};
  changes.changed_after = client->transact({{}, {cluster::etcd::get(cluster::keys::version)}}).at;

  split(200);
  BOOST_TEST(connect("a").admin().ranges("rows")->size() == 204U);
  // What remains is the line in the log of events, and the nodes' incarnations.
  std::size_t bytes = 0;
  const auto read = client->transact({{}, {changes}});
  for (const cluster::etcd::entry& each : read.found.at(0)) bytes += each.value.size();
  BOOST_TEST(bytes < 500U);
  BOOST_TEST(client->transact({{}, {cluster::etcd::get_under(cluster::keys::format_1_ranges)}})
                 .found.at(0)
                 .empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
