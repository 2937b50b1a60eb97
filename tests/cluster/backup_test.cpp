#include <tablecast/cluster.hpp>

#include "cluster/process_cluster.hpp"
#include "engine.hpp"

namespace tablecast::testing {
namespace {

/// Has the node take a step of a backup that no supervisor drives.
result<void> take_step(const store& member, backup_step::kind next,
                       const std::filesystem::path& directory) {
  backup_step step{next, directory};
  step.manifest.info.name = "given up";
  return detail::store_internals::backend_of(member)->hosted()->inspect<void>(
      [&](const node& asked) { asked.context().nodes.ask_here<backup_step>(step).get(); });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(backups, process_cluster)

BOOST_AUTO_TEST_CASE(each_node_is_restored_into_a_new_cluster) {
  const table rows = spread_table();
  rows.create_index("by-n", {{"n"}}).value();
  for (const char* each : {"a", "b", "c"}) rows.insert({each, "1", {{"n", 1}}}).value();
  const scratch_directory elsewhere;
  const std::filesystem::path backups = elsewhere.path() / "backups";
  BOOST_TEST((db.admin().backup(backups)->nodes == std::vector<std::string>{"a", "b", "c"}));

  std::vector<store> nodes;
  for (const char* each : {"c", "a", "b"}) {
    const std::filesystem::path path = elsewhere.path() / each;
    store::restore(backups, path, {.node = each}).value();
    BOOST_TEST(fails_with(store::open(path), errc::locked, "node of a cluster"));
    node_options place{each, {etcd.url()}, "127.0.0.1:0"};
    BOOST_TEST(fails_with(open_node(path, place), errc::invalid_argument, "new prefix"));
    place.etcd_prefix = "/restored/";
    nodes.push_back(open_node(path, place).value());
  }
  const table copy = nodes[0].open_table("rows").value();
  copy.insert({"b", "2", {{"n", 1}}}).value();
  BOOST_TEST(copy.query_page(prop("n") == 1, {.index = "by-n"})->entities.size() == 4U);
  nodes[1].create_table("later").value();
  BOOST_TEST(nodes[2].admin().check()->faults.empty());
  BOOST_TEST(rows.count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(none_is_made_while_a_node_is_down_and_moves_go_on_afterwards) {
  spread_table();
  kill("b");
  const scratch_directory elsewhere;
  BOOST_TEST(fails_with(db.admin().backup(elsewhere.path()), errc::unavailable, "node b"));
  BOOST_TEST(fails_with(db.admin().check(), errc::unavailable, "node b"));
  BOOST_TEST(is_empty(elsewhere.path()));
  db.admin().move("rows", "c", "a").value();
}

BOOST_AUTO_TEST_CASE(a_node_that_never_hears_of_a_backups_end_still_follows_new_rules) {
  const table rows = spread_table();
  const scratch_directory elsewhere;
  node_options late{"d", {etcd.url()}, "127.0.0.1:0"};
  late.allowed_directories = {elsewhere.path()};
  const store forgotten = open_node(elsewhere.path() / "d", late).value();
  db.admin().move("rows", "c", "d").value();
  db.admin().backup(elsewhere.path() / "backups").value();
  take_step(forgotten, backup_step::kind::pause, elsewhere.path() / "backups").value();

  BOOST_TEST(rows.create_index("by-n", {{"n"}}, std::chrono::minutes(1)).error() == errc::ok);
  BOOST_TEST(db.admin().move("rows", "c", "a", std::chrono::minutes(1)).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(nor_does_it_hold_its_consumers_back_for_long) {
  const scratch_directory elsewhere;
  const std::filesystem::path backups = elsewhere.path() / "backups";
  node_options late{"d", {etcd.url()}, "127.0.0.1:0"};
  late.allowed_directories = {elsewhere.path()};
  const store forgotten = open_node(elsewhere.path() / "d", late).value();
  const table rows = forgotten.create_table("rows", {.pool = "d"}).value();
  rows.enable_feed().value();
  rows.ensure_consumer("reader").value();
  rows.insert({"p", "1"}).value();
  transaction progress;
  progress.insert({"p", "2"}).advance(rows.read_changes({.consumer = "reader"})->token);

  take_step(forgotten, backup_step::kind::pause, backups).value();
  take_step(forgotten, backup_step::kind::hold, backups).value();
  BOOST_TEST(rows.commit(progress, std::chrono::minutes(1)).error() == errc::ok);
  BOOST_TEST(fails_with(take_step(forgotten, backup_step::kind::checkpoint, backups),
                        errc::unavailable, "given the backup up"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
