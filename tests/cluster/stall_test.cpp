// What goes on while a disk, a read, a move or the removal of a pool is stuck.

#include "engine.hpp"
#include "etcd_client.hpp"
#include "etcd_keys.hpp"
#include "faults/copies.hpp"
#include "member.hpp"
#include "queries.hpp"
#include "support/etcd_process.hpp"
#include "support/faulty_disk.hpp"
#include "support/testing.hpp"

#include <atomic>
#include <future>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using cluster::etcd;

/// Two nodes in this process, on one faulty disk. The supervisor is a.
struct stalling_cluster {
  stalling_cluster() = default;
  stalling_cluster(const stalling_cluster&) = delete;
  ~stalling_cluster() {
    disk.release_syncs();
    b.close();
    a.close();
  }

  store open(const std::string& name) {
    environment world{disk.env()};
    world.on_work = [this](actor_kind working) {
      if (working == actor_kind::index && fails_indexes)
        throw exception(errc::io_error, "a planted failure");
    };
    const options settings{
        .balancing = {.enabled = false}, .upkeep = {.index_wait = 10min}, .log = {}};
    const node_options place{
        .name = name, .etcd = {server.url()}, .address = "127.0.0.1:0", .copies = 1};
    return cluster::join(directory.path() / name, place, settings, world);
  }

  /// Makes a change of each kind, on pools that are not stuck.
  void change_definitions() const {
    const table others = b.create_table("others", {.pool = "a"}).value();
    others.enable_feed().value();
    others.set_expiry({.age = 1h}).value();
    others.insert({"p", "r"}).value();
    b.admin().annotate("others", "note", "text").value();
    b.drop_table("others").value();
  }

  static void inside(const store& open, const std::function<void(const node&)>& use) {
    detail::store_internals::backend_of(open)->hosted()->inspect<void>(use).value();
  }

  examples::etcd_process server;
  scratch_directory directory;
  faulty_disk disk;
  std::atomic<bool> fails_indexes = false;
  store a = open("a");
  store b = open("b");
  table rows = b.create_table("rows", {.pool = "a"}).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stalls, stalling_cluster)

BOOST_AUTO_TEST_CASE(a_stalled_disk_does_not_cost_the_lease) {
  const table elsewhere = b.create_table("elsewhere", {.pool = "b"}).value();
  rows.insert({"p", "1"}).value();
  const auto client = cluster::connect_to_etcd({"test", {server.url()}});
  const auto created = [&](const std::string& key) {
    const auto found = client->transact({{}, {etcd::get(key)}}).found.at(0);
    return found.empty() ? 0 : found[0].created;
  };
  const etcd::revision leased_at = created(cluster::keys::live_nodes + "a");
  const etcd::revision elected_at = created(cluster::keys::supervisor);

  // The node's catalog stalls too, and with it the log of the split.
  disk.hold_syncs(directory.path() / "a/");
  auto split = a.admin().async().split("rows", "m");
  auto written = rows.async().insert({"p", "2"});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  client->transact({{}, {etcd::put("timer", "", client->grant_lease(3 * etcd::lease_time).id)}});
  BOOST_REQUIRE(eventually([&] { return created("timer") == 0; }));

  BOOST_TEST(created(cluster::keys::live_nodes + "a") == leased_at);
  BOOST_TEST(created(cluster::keys::supervisor) == elected_at);
  BOOST_TEST(rows.get("p", "1").error() == errc::ok);
  BOOST_TEST(elsewhere.insert({"p", "1"}).error() == errc::ok);
  disk.release_syncs();
  BOOST_TEST(written.wait().error() == errc::ok);
  BOOST_TEST(split.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_stuck_handover_does_not_hold_up_definitions) {
  rows.insert({"p", "1"}).value();
  disk.hold_syncs("pools/b");
  auto moving = b.admin().async().move("rows", "p", "b");
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));

  change_definitions();
  BOOST_TEST(!moving.ready());
  disk.release_syncs();
  BOOST_TEST(moving.wait().error() == errc::ok);
  BOOST_TEST(b.admin().ranges("rows")->at(0).pool == "b");
}

BOOST_AUTO_TEST_CASE(nor_does_the_removal_of_a_pool_that_waits_for_an_index) {
  b.admin().add_pool({.name = "spare", .node = "b"}).value();
  b.admin().drain_pool("spare").value();
  rows.create_index("by-n", {{"n"}}).value();
  fails_indexes = true;
  rows.insert({"p", "1", {{"n", 1}}}).value();
  auto removing = b.admin().async().remove_pool("spare");

  change_definitions();
  BOOST_TEST(!removing.ready());
  fails_indexes = false;
  BOOST_TEST(removing.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_drain_waits_for_a_move_that_a_change_of_leaders_has_left_unfinished) {
  b.admin().add_pool({.name = "spare", .node = "b"}).value();
  b.admin().set_copies(2).value();
  await_sound_copies(b);
  rows.insert({"p", "1"}).value();

  // The host knows nothing of this record, so the move lasts until the test erases it.
  move_record handed{stamp_clock::system_time(), move_record::side::handed, {}};
  const auto change_record = [&](void (*change)(effects&, const move_record&)) {
    inside(a, [&](const node& holder) {
      const auto& map = holder.context().map;
      const pool_ptr source = map.pool(map.catalog()->pool("a").id);
      handed.range = source->stored_ranges(region::of_table(map.table("rows")->id)).at(0);
      handed.other_pool = map.catalog()->pool("spare").id;
      effects changes;
      change(changes, handed);
      source->apply(std::move(changes)).get();
    });
  };
  change_record(put_move);
  auto draining = b.admin().async().drain_pool("spare");

  for (int round = 0; round < 3; ++round) change_definitions();
  BOOST_TEST(!draining.ready());
  change_record(erase_move);
  BOOST_TEST(draining.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_read_of_an_index_starts_again_once_another_node_has_trimmed_its_log) {
  rows.create_index("by-n", {{"n"}}).value();
  const auto write_until_trimmed = [&] {
    const datetime written = rows.insert({"p", "1", {{"n", 1}}})->timestamp();
    inside(a, [&](const node& holder) {
      const auto& map = holder.context().map;
      BOOST_REQUIRE(eventually([&] { return map.table("rows")->log_kept_after() >= written; }));
    });
  };

  int attempts = 0;
  inside(b, [&](const node& reader) {
    const table_reader start(reader.source(), "rows", steady_now() + 1h, reader.closing());
    read_by_name(start, "by-n", [&](const table_reader& table) {
      const auto index = table.record().index("by-n");
      const unapplied_log unapplied(table, *index, await_index(table, *index));
      if (++attempts == 1) write_until_trimmed();
      unapplied.read([](const entity_key& key, const row_change& /*row*/) {
        BOOST_ERROR("the index has yet to apply " << key.row_key);
      });
    });
  });
  BOOST_TEST(attempts == 2);
}

BOOST_AUTO_TEST_CASE(a_supervisor_that_cannot_store_the_catalog_gives_way) {
  faulty_disk other_disk;
  const store c = cluster::join(directory.path() / "c", {"c", {server.url()}, "127.0.0.1:0"},
                                {.balancing = {.enabled = false}, .log = {}}, {other_disk.env()});
  disk.die();
  BOOST_TEST(eventually([&] { return !c.ensure_table("more", {.pool = "c"}).error(); }));
  BOOST_TEST(eventually([&] { return c.admin().metrics()->is_supervisor; }));
  const std::vector<problem> found = a.admin().metrics()->problems;
  BOOST_TEST(std::ranges::count(found, "catalog", &problem::subject) == 1);
  c.close();
}

BOOST_AUTO_TEST_CASE(a_node_that_closes_gives_up_the_work_that_another_has_asked_for) {
  b.admin().add_pool({.name = "second", .node = "b"}).value();
  b.create_table("pinned", {sharding::lookup}).value();
  b.admin().assign_default("pinned", "b").value();

  // The move within b is for the supervisor, and stays in its first step.
  disk.hold_syncs("second");
  auto moving = a.admin().async().assign_default("pinned", "second");
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  auto closing = std::async(std::launch::async, [&] { b.close(); });
  BOOST_TEST(fails_with(moving.wait(), errc::outcome_unknown));
  BOOST_TEST(eventually([&] { return !a.admin().status()->nodes.at(1).is_up; }));
  disk.release_syncs();
  closing.get();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
