#pragma once

#include "rig.hpp"

#include <chrono>
#include <map>

namespace tablecast::testing {

/// The table "films" on the pool "source", the empty pool "target", and what the table must hold.
struct two_pools : rig {
  explicit two_pools(table_options layout = {}) {
    layout.pool = "source";
    db.create_table("films", layout).value();
    for (const char* partition : {"a", "b", "m", "n", "z"}) write(partition, 0);
  }

  store open_with_pools() {
    settings.memory_budget = 16 << 20;  // Small write buffers open faster.
    settings.pools = {{"source"}, {"target"}};
    // The balancer's thread would make the steps differ from run to run.
    settings.balancing = {.enabled = false, .interval = std::chrono::hours(1)};
    return open();
  }

  void reopen() {
    settings.balancing.interval = std::chrono::milliseconds(10);
    db = open();
  }

  table films() const { return db.open_table("films").value(); }

  pending<etag> start_write(const std::string& partition, int version) const {
    return films().async().insert_or_replace({partition, "r", {{"version", version}}});
  }

  void finish_write(const std::string& partition, int version, pending<etag> started) {
    const result<etag> outcome = started.wait();
    if (outcome) acknowledged[partition] = version;
    if (outcome.error() == errc::outcome_unknown) in_doubt[partition] = version;
    BOOST_TEST((outcome || disk.is_dead()), outcome.error());
  }

  void write(const std::string& partition, int version) {
    finish_write(partition, version, start_write(partition, version));
  }

  /// Waits for the change to reach a held sync. False if it ends first.
  bool reaches_a_sync(const pending<void>& change) const {
    BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync() || change.ready(); }));
    return !change.ready();
  }

  /// Holds a move to the target with the source's rows read, and their writes being logged.
  pending<void> move_halfway() {
    disk.hold_syncs("target");
    auto moving = db.admin().async().move("films", "a", "target");
    BOOST_REQUIRE(reaches_a_sync(moving));
    disk.release_one_sync();
    BOOST_REQUIRE(reaches_a_sync(moving));
    return moving;
  }

  /// Starts a call that has to wait. It goes on after its deadline, once a worker has begun it.
  static void leave_waiting(const std::function<result<void>(deadline)>& call) {
    BOOST_REQUIRE(fails_with(once_started(call), errc::outcome_unknown));
  }

  /// Each range's start and pool.
  std::string layout() const {
    std::string shown;
    for (const range_info& range : db.admin().ranges("films").value()) {
      shown += "[" + range.start + " " + range.pool + ")";
    }
    return shown;
  }

  /// Every acknowledged write is there, each entity is in one pool, and no move has left a trace.
  void check_whole() {
    std::map<std::string, int> found;
    std::vector<entity_key> keys;
    for (const entity& row : films().query()) {
      found[row.partition_key] = row["version"].as<int>();
      keys.push_back({row.partition_key, row.row_key});
    }
    for (const auto& [partition, version] : std::exchange(in_doubt, {})) {
      if (found.contains(partition) && found[partition] == version)
        acknowledged[partition] = version;
    }
    BOOST_TEST((found == acknowledged));
    const stored_state stored = look_into_pools();
    BOOST_TEST((stored.rows == keys));
    BOOST_TEST(stored.move_records == 0U);
    BOOST_TEST(stored.log_entries == 0U);
  }

  store db = open_with_pools();
  std::map<std::string, int> acknowledged;
  std::map<std::string, int> in_doubt;
};

}  // namespace tablecast::testing
