// Nodes that are gone for good.

#include "cluster/replicated_cluster.hpp"

#include <tablecast/cluster.hpp>

#include <numeric>
#include <set>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Has one copy of each pool, and the entities a1, b1 and c1, with an index of each kind and a
/// feed.
struct unreplicated_rows : process_cluster {
  unreplicated_rows() {
    rows.enable_feed(1h).value();
    rows.create_index("by-n", {.on = {"n"}}).value();
    rows.create_index("locally", {.on = {"n"}, .local = true, .unique = true}).value();
    write_everywhere(1);
  }

  void write_everywhere(std::int32_t number) const {
    for (const char* each : {"a", "b", "c"})
      rows.insert({each, std::to_string(number), {{"n", number}}}).value();
  }

  std::string keys(const query_options& options = {}) const {
    std::set<std::string> found;
    for (const entity& each : rows.query(prop("n") > 0, options))
      found.insert(each.partition_key + each.row_key);
    return std::accumulate(found.begin(), found.end(), std::string());
  }

  void check_is_whole_with(std::string_view expected) const {
    BOOST_TEST(keys() == expected);
    BOOST_TEST(keys({.index = "by-n"}) == expected);
    rows.wait_for_index("locally").value();
    BOOST_TEST(db.admin().check()->faults.empty());
    BOOST_TEST(db.admin().status()->nodes.size() == 2U);
    const scratch_directory later;
    BOOST_TEST(db.admin().backup(later.path())->pools.size() == 2U);
  }

  const table rows = spread_table();
};

BOOST_AUTO_TEST_SUITE(node_removal)

BOOST_FIXTURE_TEST_CASE(its_name_and_its_pool_go_to_a_new_directory, replicated_cluster) {
  const table rows = spread_table();
  rows.insert({"b", "r"}).value();
  BOOST_TEST(fails_with(db.admin().remove_node("z"), errc::not_found, "no node 'z'"));
  BOOST_TEST(fails_with(db.admin().remove_node("b"), errc::in_use, "is up"));

  kill("b");
  const scratch_directory elsewhere;
  rename(directory_of("b"), elsewhere.path() / "old");
  const node_options place{"b", {etcd.url()}, "127.0.0.1:0"};
  BOOST_TEST(fails_with(open_node(elsewhere.path() / "new", place, {.log = {}}),
                        errc::already_exists, "node remove b"));
  BOOST_TEST(db.admin().remove_node("B")->empty());
  BOOST_TEST(!rows.get("b", "r").error());
  await_sound_copies();
  BOOST_TEST(
      fails_with(open_node(elsewhere.path() / "old", place, {.log = {}}), errc::locked, "removed"));

  start("b");
  BOOST_TEST(eventually([&] {
    const auto status = db.admin().status();
    return status && std::ranges::count(status->copies, "b", &copy_info::node) == 2;
  }));
  await_sound_copies();
  BOOST_TEST(db.admin().status()->pools.size() == 3U);
  BOOST_TEST(db.admin().check()->faults.empty());
}

BOOST_FIXTURE_TEST_CASE(a_backup_made_without_it_restores_to_a_cluster_that_it_can_join,
                        replicated_cluster) {
  const table rows = spread_table();
  for (const std::string& each : abc) rows.insert({each, "r"}).value();
  kill("b");
  const scratch_directory place;
  const backup_info made = db.admin().backup(place.path() / "backups").value();
  BOOST_TEST(made.nodes == std::vector<std::string>({"a", "c"}));

  std::vector<store> nodes;
  for (const char* each : {"a", "c", "b"}) {
    if (nodes.size() < made.nodes.size())
      store::restore(place.path() / "backups", place.path() / each, {.node = each}).value();
    const node_options again{
        .name = each, .etcd = {etcd.url()}, .address = "127.0.0.1:0", .etcd_prefix = "/restored/"};
    nodes.push_back(open_node(place.path() / each, again, {.log = {}}).value());
  }
  testing::await_sound_copies(nodes[0]);
  BOOST_TEST(nodes[2].admin().status()->pools.back().name == "b-2");
  nodes[0].close();
  BOOST_TEST(nodes[2].open_table("rows")->count().value() == 3U);
}

BOOST_FIXTURE_TEST_CASE(the_loss_of_its_only_copies_must_be_accepted, unreplicated_rows) {
  const std::string token = rows.read_changes()->token;
  kill("b");
  BOOST_TEST(fails_with(db.admin().remove_node("b"), errc::in_use, "rows ['b', 'c')"));
  BOOST_TEST(fails_with(rows.get("b", "1"), errc::unavailable));

  const std::vector<lost_range> lost = db.admin().remove_node("b", {.accept_loss = true}).value();
  BOOST_REQUIRE(lost.size() == 1U);
  BOOST_TEST(lost[0].table + lost[0].start + lost[0].end.value() == "rowsbc");
  BOOST_TEST(fails_with(rows.read_changes({token}), errc::changes_expired));
  write_everywhere(2);
  check_is_whole_with("a1a2b2c1c2");
}

BOOST_FIXTURE_TEST_CASE(only_its_ranges_come_from_a_backup_wherever_they_were, unreplicated_rows) {
  const scratch_directory backups;
  const etag version = rows.get("b", "1")->etag;
  db.admin().backup(backups.path()).value();
  db.admin().move("rows", "a", "b").value();
  write_everywhere(2);
  kill("b");

  BOOST_TEST(fails_with(db.admin().remove_node("b", {.restore_from = backups.path() / "none"}),
                        errc::not_found));
  BOOST_TEST(db.admin().remove_node("b", {.restore_from = backups.path()})->size() == 1U);
  check_is_whole_with("a1b1c1c2");
  BOOST_TEST(rows.get("b", "1")->etag == version);
  BOOST_TEST(fails_with(rows.insert({"b", "other", {{"n", 1}}}), errc::unique_violation));
}

BOOST_FIXTURE_TEST_CASE(a_consumer_comes_back_with_the_writes_that_it_made, unreplicated_rows) {
  const table source = db.create_table("source").value();
  db.admin().move("source", "", "a").value();
  source.enable_feed().value();
  source.ensure_consumer("copier").value();
  const feed_query unread{.consumer = "copier"};
  source.insert({"p", "1"}).value();
  rows.commit(transaction().insert({"b", "copy"}).advance(source.read_changes(unread)->token))
      .value();
  const scratch_directory backups;
  db.admin().backup(backups.path()).value();
  source.insert({"p", "2"}).value();
  kill("b");

  db.admin().remove_node("b", {.restore_from = backups.path()}).value();
  BOOST_TEST(rows.get("b", "copy").error() == errc::ok);
  BOOST_TEST(source.read_changes(unread)->groups.at(0).changes.at(0).after.value().row_key == "2");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
