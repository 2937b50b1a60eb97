// Nodes, the supervisor and etcd are killed, frozen and restarted during writes and moves.

#include "cluster/ledger.hpp"
#include "cluster/process_cluster.hpp"

#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

const std::vector<std::string> names = {"a", "b", "c"};

struct chaos : process_cluster {
  /// Whether the change succeeds does not matter.
  void reshape(std::mt19937_64& dice) {
    const admin layout = db.admin();
    const std::string key = partitions[dice() % partitions.size()];
    const std::string& pool = names[dice() % names.size()];
    switch (dice() % 8) {
      case 0: std::ignore = layout.split("rows", key, 20s); break;
      case 1: std::ignore = layout.merge("rows", key, 20s); break;
      case 2: std::ignore = layout.move("rows.by-number", "", pool, 20s); break;
      case 3: std::ignore = layout.move("rows.totals", "", pool, 20s); break;
      default: moves += layout.move("rows", key, pool, 20s) ? 1 : 0;
    }
    ++changes;
    std::this_thread::sleep_for(2ms);
  }

  void let_changes_run(int count) {
    const int target = changes + count;
    BOOST_REQUIRE(eventually([&] { return changes >= target; }));
  }

  bool is_down(const std::string& node) const {
    const auto status = connect(node == "a" ? "b" : "a").admin().status();
    return status &&
           std::ranges::any_of(
               status->nodes,
               [&](const node_info& each) { return each.is_supervisor && each.name != node; }) &&
           std::ranges::any_of(status->nodes, [&](const node_info& each) {
             return each.name == node && !each.is_up;
           });
  }

  std::string elected() const {
    std::string found;
    BOOST_REQUIRE(eventually([&] { return !(found = supervisor()).empty(); }));
    return found;
  }

  void run(int rounds, const std::function<void()>& fault) {
    ledger writes(spread_table(), partitions);
    std::mt19937_64 dice(random());
    examples::background_load reshaping(1, [&](std::size_t /*thread*/) { reshape(dice); });
    for (int round = 0; round < rounds; ++round) {
      let_changes_run(3 + static_cast<int>(random() % 5));
      // Not a wait: it puts the fault at any step of a move.
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
      fault();
      BOOST_REQUIRE(writes.makes_progress());
    }
    reshaping.stop();
    BOOST_TEST(moves > 0);
    writes.check();
  }

  const std::vector<std::string> partitions = {"a", "a2", "b", "b2", "c", "c2"};
  std::mt19937_64 random = seeded_random();
  std::atomic<int> changes = 0;
  std::atomic<int> moves = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(nothing_is_lost, chaos)

BOOST_AUTO_TEST_CASE(when_nodes_are_killed) {
  run(12, [&] {
    const std::string node = random() % 3 == 0 ? elected() : names[random() % names.size()];
    kill(node);
    let_changes_run(static_cast<int>(random() % 2));
    start(node);
  });
}

BOOST_AUTO_TEST_CASE(when_nodes_are_frozen) {
  int round = 0;
  run(3, [&] {
    const std::string node = ++round != 2 ? elected() : names[random() % names.size()];
    process(node).freeze();
    BOOST_REQUIRE(eventually([&] { return is_down(node); }));
    process(node).thaw();
  });
}

BOOST_AUTO_TEST_CASE(when_etcd_is_killed_or_frozen) {
  int round = 0;
  run(2, [&] {
    const bool kills = ++round == 1;
    kills ? etcd.kill() : etcd.process().freeze();
    let_changes_run(10);
    const std::string& node = names[random() % names.size()];
    kill(node);
    start(node);
    let_changes_run(10);
    kills ? etcd.start() : etcd.process().thaw();
  });
}

BOOST_AUTO_TEST_CASE(when_everything_is_killed_at_once) {
  run(2, [&] {
    for (const std::string& each : names) kill(each);
    etcd.kill();
    etcd.start();
    for (const std::string& each : names) start(each);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
