// A replicated cluster, when the etcd that has its logs is in trouble.

#include "cluster/ledger.hpp"
#include "cluster/replicated_cluster.hpp"
#include "etcd_client.hpp"
#include "etcd_keys.hpp"
#include "failures.hpp"
#include "support/etcd_cluster.hpp"

#include <fmt/ranges.h>

namespace tablecast::testing {
namespace {

std::size_t log_bytes_in(cluster::etcd& client, cluster::etcd::revision as_of = 0) {
  cluster::etcd::operation all = cluster::etcd::get_under(cluster::keys::logs);
  all.as_of = as_of;
  std::size_t bytes = 0;
  for (const auto read = client.transact({{}, {all}}); const auto& each : read.found[0])
    bytes += each.value.size();
  return bytes;
}

BOOST_AUTO_TEST_SUITE(etcd_of_the_logs)

BOOST_AUTO_TEST_CASE(writes_wait_for_one_lost_member_and_are_refused_without_two) {
  examples::etcd_cluster members;
  const std::string urls = fmt::to_string(fmt::join(members.urls(), ","));
  const replicated_cluster nodes("", {"--log-etcd", urls});
  const table rows = nodes.spread_table();
  BOOST_TEST(log_bytes_in(*cluster::connect_to_etcd({"test", {nodes.etcd.url()}})) == 0U);
  BOOST_TEST(eventually([&] { return nodes.has_problem("a", "members of etcd"); }));
  BOOST_TEST(!nodes.has_problem("a", "members of etcd " + urls));

  const std::size_t first = members.leader();
  members.kill(first);
  for (const std::string& each : abc) BOOST_TEST(!rows.insert({each, "one down"}).error());
  BOOST_TEST(eventually([&] { return nodes.has_problem("a", "members of etcd " + urls); }));

  members.kill(members.leader());
  BOOST_TEST(rows.insert({"b", "in doubt"}).error());
  BOOST_TEST(fails_with(rows.insert({"b", "refused"}), errc::unavailable, "etcd"));
  BOOST_TEST(!rows.get("b", "one down").error());

  members.start(first);
  BOOST_TEST(eventually([&] { return !rows.insert_or_replace({"b", "back"}).error(); }));
  BOOST_TEST(fails_with(rows.get("b", "refused"), errc::not_found));
  BOOST_TEST(!rows.get("b", "one down").error());
}

BOOST_AUTO_TEST_CASE(it_shows_its_other_users_nothing_that_is_written) {
  replicated_cluster nodes("repair_after = \"1h\"\n");
  const table rows = nodes.spread_table();
  // The log is then not trimmed. Random bytes are not hidden by compression either.
  nodes.stop(nodes.nodes_of("b", copy_state::standby).at(0));
  std::mt19937_64 dice = seeded_random();
  binary secret(20'000);
  std::ranges::generate(secret, [&] { return static_cast<binary::value_type>(dice()); });
  rows.insert({"b", "r", {{"secret", secret}}}).value();

  const auto client = cluster::connect_to_etcd({"test", {nodes.etcd.url()}});
  const std::string_view piece(reinterpret_cast<const char*>(&secret[1000]), 16);
  const auto all = client->transact({{}, {cluster::etcd::get_under(cluster::keys::logs)}});
  BOOST_TEST(log_bytes_in(*client) > secret.size());
  for (const cluster::etcd::entry& each : all.found[0])
    BOOST_TEST(each.value.find(piece) == std::string::npos);
}

BOOST_AUTO_TEST_CASE(it_stays_small_while_a_standby_is_down_which_is_then_built_anew) {
  replicated_cluster nodes("shared_log_max = \"3MiB\"\nrepair_after = \"1h\"\n");
  const table rows = nodes.spread_table();
  const std::string standby = nodes.nodes_of("b", copy_state::standby).at(0);
  nodes.stop(standby);
  const std::string text(30'000, 'x');
  for (int i = 0; i < 200; ++i) rows.insert({"b", std::to_string(i), {{"text", text}}}).value();

  const auto client = cluster::connect_to_etcd({"test", {nodes.etcd.url()}});
  const cluster::etcd::revision full = client->transact({{}, {cluster::etcd::get("any")}}).at;
  BOOST_TEST(eventually([&] { return log_bytes_in(*client) < (2 << 20); }));
  // Until it is compacted, etcd can still show what it held then.
  BOOST_TEST(eventually(
      [&] { return bool(capture_all<void>([&] { log_bytes_in(*client, full); }).error()); }));

  nodes.start(standby);
  BOOST_TEST(eventually([&] {
    const auto copies = nodes.db.admin().status()->copies;
    return std::ranges::all_of(copies, [](auto& each) { return each.lag_bytes == 0; });
  }));
  nodes.await_sound_copies();
  nodes.kill("b");
  BOOST_TEST(rows.count().value() == 200U);
}

BOOST_FIXTURE_TEST_CASE(the_nodes_found_the_cluster_again_in_an_empty_one, replicated_cluster) {
  ledger entries(spread_table(), abc);
  BOOST_TEST(entries.makes_progress());
  const auto client =
      cluster::connect_to_etcd({.name = "test", .etcd = {etcd.url()}, .etcd_prefix = "/"});
  client->transact({{}, {cluster::etcd::erase_under("tablecast/")}});
  BOOST_TEST(eventually([&] { return has_problem("b", "etcd"); }));
  stop("a");
  start("a");

  connect("b").admin().refound().value();
  BOOST_TEST(entries.makes_progress());
  await_sound_copies();
  kill("b");
  BOOST_TEST(entries.makes_progress());
  entries.check();
  BOOST_TEST(!db.create_table("later").error());
}

BOOST_FIXTURE_TEST_CASE(it_is_founded_again_without_a_node_that_was_lost_too, replicated_cluster) {
  const table rows = spread_table();
  for (const std::string& each : abc) rows.insert({each, "r"}).value();
  db.admin().check().value();  // The standbys have it all by then.
  kill("a");
  cluster::connect_to_etcd({.name = "test", .etcd = {etcd.url()}, .etcd_prefix = "/"})
      ->transact({{}, {cluster::etcd::erase_under("tablecast/")}});

  connect("b").admin().refound().value();
  remove_lost_node(db, "a");
  await_sound_copies();
  for (const std::string& each : abc) rows.insert({each, "later"}).value();
  BOOST_TEST(rows.count().value() == 6U);
}

BOOST_FIXTURE_TEST_CASE(a_log_goes_to_another_only_once_that_answers, replicated_cluster) {
  const table rows = spread_table();
  examples::etcd_process other;
  // One that is killed before its first election never has another.
  const auto client = cluster::connect_to_etcd({"test", {other.url()}});
  BOOST_REQUIRE(
      eventually([&] { return !capture_all<void>([&] { log_bytes_in(*client); }).error(); }));
  other.kill();
  stop("b");
  serve_flags = {"--log-etcd", other.url()};
  start("b");
  BOOST_TEST(eventually([&] { return has_problem("b", "etcd for the logs"); }));
  await_sound_copies();
  rows.insert({"b", "before"}).value();
  BOOST_TEST(!has_event("starts a new log"));

  other.start();
  BOOST_TEST(eventually([&] { return has_event("pool b: starts a new log"); }));
  await_sound_copies();
  rows.insert({"b", "after"}).value();
  BOOST_TEST(log_bytes_in(*client) > 0U);
  kill("b");
  BOOST_TEST(rows.count().value() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
