// format-1-cluster.tar.gz holds the directories of two nodes of the first release, which were
// killed, and a snapshot of their etcd that has their leases and the third term's supervisor. The
// archive may not change.

#include <tablecast/cluster.hpp>

#include "faults/copies.hpp"
#include "support/etcd_process.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {

BOOST_AUTO_TEST_SUITE(upgrade)

BOOST_AUTO_TEST_CASE(a_cluster_of_format_1_opens_as_it_was_and_is_replicated_on_request) {
  const scratch_directory directory;
  examples::child_process unpacking({"tar", "-xf", CLUSTER_SAMPLE, "-C", directory.path()});
  BOOST_REQUIRE(unpacking.finish() == 0);
  examples::etcd_process etcd;
  etcd.restore_snapshot(directory.path() / "etcd.snapshot");

  // The nodes remember each other's addresses. No other test takes a port below 11,000.
  const auto open = [&](const std::string& name, const std::string& port) -> store {
    return open_node(directory.path() / name, {name, {etcd.url()}, "127.0.0.1:" + port},
                     {.balancing = {.enabled = false}, .log = {}})
        .value();
  };
  const store a = open("a", "10701");
  const store b = open("b", "10702");
  BOOST_REQUIRE(eventually([&] { return !b.ensure_table("later").error(); }));

  // A new node has no catalog of its own.
  const store c = open("c", "0");
  for (const store& each : {a, b, c}) {
    const table rows = each.open_table("rows").value();
    BOOST_TEST(rows.query_page(prop("n") == 1, {.index = "by-n"})->entities.size() == 2U);
    BOOST_TEST(rows.read_changes()->groups.size() == 2U);
    BOOST_TEST(each.open_table("hashed")->count().value() == 2U);
    BOOST_TEST(each.admin().ranges("rows")->at(1).pool == "b");
    BOOST_TEST(each.admin().check()->faults.empty());
  }

  const auto says_it_is_unreplicated = [&] {
    return std::ranges::count(a.admin().metrics()->problems, "copies", &problem::subject) > 0;
  };
  BOOST_TEST(says_it_is_unreplicated());
  BOOST_TEST(a.admin().status()->copies.size() == 3U);
  a.admin().set_copies(2).value();
  BOOST_TEST(!says_it_is_unreplicated());
  BOOST_REQUIRE(eventually([&] { return has_sound_copies(a); }));
  b.close();
  BOOST_TEST(a.open_table("rows")->read_changes()->groups.size() == 2U);
  BOOST_TEST(a.admin().check()->faults.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
