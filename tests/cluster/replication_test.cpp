// What a cluster with two copies of each pool does when a node goes, and comes back.

#include "cluster/ledger.hpp"
#include "cluster/replicated_cluster.hpp"
#include "member.hpp"
#include "pool/key_layout.hpp"
#include "rocks/database.hpp"
#include "support/faulty_disk.hpp"

#include <tablecast/cluster.hpp>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Writes and reads every partition, and keeps the first failure.
class steady_calls {
 public:
  explicit steady_calls(const store& db) : db_(db) {
    create_probe_table(db, abc);
    load_.emplace(6, [this](auto&&... /*unused*/) {
      const error failure = probe(db_, abc[calls_++ % abc.size()]);
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = failure;
    });
  }

  void let_run() const {
    BOOST_REQUIRE(eventually([&, target = calls_ + 100] { return calls_ > target; }));
  }

  void check() {
    let_run();
    load_.reset();
    BOOST_TEST(!failure_, to_string(failure_));
    BOOST_TEST(db_.open_table(probe_table)->count().value() == calls_);
  }

 private:
  const store db_;
  std::atomic<std::size_t> calls_ = 0;
  std::mutex mutex_;
  error failure_;
  std::optional<examples::background_load> load_;
};

BOOST_AUTO_TEST_SUITE(replication)

BOOST_AUTO_TEST_CASE(the_supervisor_is_killed_and_no_call_fails_and_its_copies_are_built_again) {
  replicated_cluster nodes("repair_after = \"1s\"\n");
  ledger entries(nodes.spread_table(), abc);
  steady_calls calls(nodes.db);
  calls.let_run();
  nodes.kill("a");
  BOOST_TEST(eventually([&] { return nodes.has_problem("b", "copies of pool a"); }));
  BOOST_TEST(entries.makes_progress());
  BOOST_TEST(eventually([&] { return nodes.nodes_of("a", copy_state::standby).size() == 1; }));
  BOOST_TEST(eventually([&] { return !nodes.has_problem("b", "copies of pool a"); }));

  // A client needs only one of its addresses, and the rest of the cluster needs no node a.
  const store other =
      store::connect(nodes.address_of("a") + "," + nodes.address_of("b").substr(6)).value();
  const scratch_directory backups;
  BOOST_TEST(other.admin().backup(backups.path())->pools.size() == 3U);
  BOOST_TEST(other.admin().check()->faults.empty());

  nodes.start("a");
  BOOST_TEST(eventually([&] {
    return std::ranges::count(nodes.db.admin().status()->pools, "a", &pool_info::node) == 1;
  }));
  calls.check();
  entries.check();
  BOOST_TEST(other.admin().check()->faults.empty());
}

BOOST_FIXTURE_TEST_CASE(a_frozen_leader_wakes_and_serves_nothing_stale, replicated_cluster) {
  const table rows = spread_table();
  rows.insert({"b", "r", {{"n", 1}}}).value();
  const table through_b = connect("b").open_table("rows").value();
  process("b").freeze();
  rows.insert_or_replace({"b", "r", {{"n", 2}}}).value();
  process("b").thaw();
  BOOST_TEST(through_b.get("b", "r").value()["n"] == 2);
}

BOOST_FIXTURE_TEST_CASE(the_first_write_to_a_new_table_outlasts_a_failover, replicated_cluster) {
  const store client = connect("b");
  const table rows = client.create_table("rows", {.pool = "b"}).value();
  BOOST_TEST(client.list_tables()->size() == 1U);  // It now has a connection to b.
  process("b").freeze();
  BOOST_TEST(!rows.insert({"p", "r"}).error());
}

BOOST_FIXTURE_TEST_CASE(a_client_from_before_the_copies_outlasts_a_failover, process_cluster) {
  spread_table();
  const table rows = connect("b").open_table("rows").value();
  db.admin().set_copies(2).value();
  await_sound_copies(db);
  rows.insert({"b", "1"}).value();
  process("b").freeze();
  BOOST_TEST(!rows.insert({"b", "2"}).error());
}

BOOST_FIXTURE_TEST_CASE(a_rolling_restart_and_a_drain_fail_no_call, replicated_cluster) {
  steady_calls calls(db);
  for (const std::string& each : abc) {
    calls.let_run();
    stop(each);
    calls.let_run();
    start(each);
    await_sound_copies();
  }
  db.admin().drain_node("b").value();
  BOOST_TEST(std::ranges::count(db.admin().status()->copies, "b", &copy_info::node) == 0);
  stop("b");
  BOOST_TEST(db.admin().remove_node("b")->empty());
  db.admin().remove_pool("b").value();
  calls.check();
  BOOST_TEST(db.admin().status()->nodes.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(the_number_of_copies_changes_while_calls_go_on, process_cluster) {
  ledger entries(spread_table(), abc);
  BOOST_TEST(fails_with(db.admin().set_copies(0), errc::invalid_argument, "from 1 to 7"));
  for (const std::uint32_t copies : {3, 1, 2}) {
    db.admin().set_copies(copies).value();
    BOOST_TEST(eventually([&] { return has_sound_copies(db); }));
    BOOST_TEST(entries.makes_progress());
    if (copies != 1) continue;
    BOOST_TEST(eventually([&] { return is_empty(directory_of("a") / "copies"); }));
  }

  // Its --copies 1 has had its say.
  stop("a");
  start("a");
  BOOST_TEST(db.admin().status()->copies_wanted == 2U);
  entries.check();
}

BOOST_FIXTURE_TEST_CASE(a_loop_that_holds_an_old_copy_open_does_not_keep_a_new_one_out,
                        replicated_cluster) {
  const table rows = spread_table();
  for (const char* each : {"1", "2", "3"}) rows.insert({"b", each}).value();
  auto loop = rows.query(prop("PartitionKey") == "b", {.page_size = 1});
  auto next = loop.begin();

  db.admin().drain_node("b").value();
  db.admin().drain_node("b", /*drained=*/false).value();
  BOOST_TEST(eventually([&] {
    const std::vector<copy_info> copies = db.admin().status()->copies;
    return std::ranges::any_of(copies, [](const copy_info& each) {
      return each.pool == "b" && each.node == "b" && each.state <= copy_state::standby;
    });
  }));
  BOOST_TEST((++next)->row_key == "2");
}

BOOST_FIXTURE_TEST_CASE(check_finds_a_standby_that_differs, replicated_cluster) {
  spread_table().insert({"b", "r"}).value();
  const std::string standby = nodes_of("b", copy_state::standby).at(0);
  BOOST_TEST(db.admin().check()->faults.empty());
  stop(standby);
  for (const auto& each : std::filesystem::directory_iterator(directory_of(standby) / "copies")) {
    const effects stray{{}, {{column::rows, row_key_of({999, 0}, "p", "r"), "stray"}}};
    database(each.path(), database_resources(16 << 20), open_mode::existing)
        .write(std::array{&stray}, /*sync=*/true);
  }
  start(standby);
  await_sound_copies();
  const std::vector<std::string> faults = db.admin().check()->faults;
  BOOST_TEST(std::ranges::any_of(faults, [](const std::string& each) {
    return each.starts_with("pool b: the copy on node") && each.find("differs") != each.npos;
  }));
}

BOOST_AUTO_TEST_CASE(a_pool_whose_disk_hangs_goes_to_its_standby) {
  const scratch_directory directory;
  const examples::etcd_process etcd;
  faulty_disk disk;
  const auto open = [&](const std::string& name) -> store {
    return cluster::join(directory.path() / name, {name, {etcd.url()}, "127.0.0.1:0"},
                         {.balancing = {.enabled = false}, .log = {}}, {disk.env()});
  };
  const store a = open("a");
  const store b = open("b");
  BOOST_REQUIRE(eventually([&] { return has_sound_copies(a); }));
  const table rows = a.create_table("rows", {.pool = "b"}).value();

  disk.hold_syncs("b/pools/b");
  rows.insert({"p", "1"}).value();
  BOOST_TEST(eventually([&] { return a.admin().status()->pools.at(1).node == "a"; }));
  BOOST_TEST(!rows.insert({"p", "2"}).error());
  BOOST_TEST(rows.count().value() == 2U);
  disk.release_syncs();
}

BOOST_AUTO_TEST_CASE(a_directory_that_a_drained_node_has_given_up_may_go_to_another_store) {
  const scratch_directory directory;
  const examples::etcd_process etcd;
  const std::filesystem::path disk = directory.path() / "disk";
  const auto open = [&](const std::string& name) -> store {
    const options settings{.pools = {{name, name == "c" ? disk : ""}}, .log = {}};
    return open_node(directory.path() / name, {name, {etcd.url()}, "127.0.0.1:0"}, settings)
        .value();
  };
  const store a = open("a");
  const store b = open("b");
  const store c = open("c");
  BOOST_REQUIRE(eventually([&] { return has_sound_copies(a); }));
  a.admin().drain_node("c").value();
  BOOST_REQUIRE(eventually([&] { return !exists(disk); }));
  c.close();

  const store other = store::open(directory.path() / "other", {.pools = {{"own", disk}}}).value();
  open("c").close();
  BOOST_TEST(exists(disk / owner_file));
}

BOOST_AUTO_TEST_CASE(a_feed_of_two_pools_that_were_one_nodes_survives_their_parting) {
  const scratch_directory directory;
  const examples::etcd_process etcd;
  const options quiet{.balancing = {.enabled = false}, .log = {}};
  {
    options two_pools = quiet;
    two_pools.pools = {{"one"}, {"two"}};
    const store embedded = store::open(directory.path() / "a", two_pools).value();
    const table rows = embedded.create_table("rows", {.pool = "one"}).value();
    rows.enable_feed(1h).value();
    rows.insert({"p", "before the move"}).value();
    embedded.admin().move("rows", "p", "two").value();
  }

  std::vector<store> nodes;
  for (const std::string& each : abc) {
    nodes.push_back(
        open_node(directory.path() / each, {each, {etcd.url()}, "127.0.0.1:0"}, quiet).value());
  }
  // With a standby on each of the other nodes, the two pools go to one each.
  const store db = nodes.back();
  db.admin().set_copies(3).value();
  BOOST_REQUIRE(eventually([&] { return has_sound_copies(db); }));
  nodes.front().close();
  BOOST_TEST(eventually([&] {
    const std::vector<pool_info> pools = db.admin().status()->pools;
    return std::set{pools.at(0).node, pools.at(1).node} == std::set<std::string>{"b", "c"};
  }));
  BOOST_TEST(db.open_table("rows")->read_changes()->groups.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
