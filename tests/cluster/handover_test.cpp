// Moves between nodes that a crash has left at each side of their commit, staged on disk.

#include "catalog/catalog.hpp"
#include "cluster/process_cluster.hpp"
#include "pool/change_log.hpp"
#include "pool/pool.hpp"
#include "wire.hpp"

namespace tablecast::testing {
namespace {

struct interrupted_move : process_cluster {
  interrupted_move() {
    for (const char* each : {"a", "b"}) rows.insert({each, "1"}).value();
    stop("b");
    stop("c");
  }

  database pool_of_node(const std::string& node) const {
    return {directory_of(node) / "pools" / node, resources, open_mode::existing};
  }

  /// Copies the node's range to c, and if asked, commits the move on that node.
  void stage(bool is_handed, const std::string& node = "b") {
    const std::vector<pool_record> pools =
        catalog(directory_of("c") / "catalog", resources, open_mode::existing).load().pools();
    const pool_id source_pool = pools.at(node == "a" ? 0 : 1).id;
    const pool_id pool_c = pools.at(2).id;
    database source = pool_of_node(node);
    range = source.system_records<range_descriptor>('r').at(0);

    effects copy;
    source.scan(column::rows, range.span.extent().keys(), direction::ascending, {},
                [&](std::string_view key, std::string_view stored) {
                  copy.changes.push_back({column::rows, std::string(key), std::string(stored)});
                  return true;
                });
    put_move(copy, {epoch, move_record::side::incoming, range, source_pool});
    pool_of_node("c").write(std::array<const effects*, 1>{&copy}, /*sync=*/true);

    effects handed;
    erase_descriptor(handed, range);
    put_move(handed, {epoch, move_record::side::handed, range, pool_c});
    if (is_handed) source.write(std::array<const effects*, 1>{&handed}, /*sync=*/true);
  }

  /// A pool can be removed only once it has erased a move's record, and the rows with it.
  bool cleans_up(const std::string& pool) const {
    return eventually([&] { return db.admin().drain_pool(pool) && db.admin().remove_pool(pool); });
  }

  table rows = spread_table();
  database_resources resources{16 << 20};
  range_descriptor range;
  const datetime epoch = stamp_clock::system_time();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(handovers, interrupted_move)

BOOST_AUTO_TEST_CASE(a_move_that_was_handed_over_is_finished) {
  stage(/*is_handed=*/true);
  start("b");
  BOOST_TEST(fails_with(rows.insert({"b", "2"}), errc::unavailable));
  start("c");
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
  BOOST_TEST(pool_of("b") == "c");
  BOOST_TEST(cleans_up("b"));
}

BOOST_AUTO_TEST_CASE(one_that_was_not_is_undone) {
  stage(/*is_handed=*/false);
  start("c");
  BOOST_TEST(fails_with(rows.get("b", "1"), errc::unavailable));
  start("b");
  BOOST_TEST(eventually([&] { return !rows.get("b", "1").error(); }));
  BOOST_TEST(pool_of("b") == "b");
  BOOST_TEST(cleans_up("c"));
}

BOOST_AUTO_TEST_CASE(the_log_that_an_undone_move_had_copied_is_erased) {
  stage(/*is_handed=*/false);
  // The entry is later than all that the target writes itself.
  const log_entry entry{epoch + std::chrono::minutes(5), {{"key", std::nullopt, "record"}}};
  const effects copy{{}, {change_log::copy_of(range.span.shard.table, entry)}};
  pool_of_node("c").write(std::array<const effects*, 1>{&copy}, /*sync=*/true);

  start("c");
  start("b");
  BOOST_TEST(eventually([&] { return log_entries_of("c") == 0U; }));
}

BOOST_AUTO_TEST_CASE(two_that_have_the_same_epoch_are_both_finished) {
  stop("a");
  for (const char* each : {"a", "b"}) stage(/*is_handed=*/true, each);
  BOOST_REQUIRE(pool_of_node("c").system_records<move_record>('m').size() == 2U);
  for (const char* each : {"a", "b", "c"}) start(each);
  BOOST_TEST(eventually([&] { return rows.get("a", "1") && rows.get("b", "1"); }));
}

BOOST_AUTO_TEST_CASE(a_move_within_the_target_that_has_the_same_epoch_does_not_commit_it) {
  start("c");
  db.admin().add_pool({.name = "c2", .node = "c"}).value();
  stop("c");
  stage(/*is_handed=*/false);
  effects local;
  put_move(local, {epoch, move_record::side::handed, {{range.span.shard, "c"}}});
  database(directory_of("c") / "pools/c2", resources, open_mode::existing)
      .write(std::array<const effects*, 1>{&local}, /*sync=*/true);

  start("c");
  BOOST_TEST(fails_with(connect("c").open_table("rows")->get("b", "1"), errc::unavailable));
}

BOOST_AUTO_TEST_CASE(a_node_at_the_targets_old_address_does_not_answer_for_it) {
  stage(/*is_handed=*/true);
  stop("a");
  swap_ports("a", "c");
  start("a");
  start("b");
  const store through_b = connect("b");
  BOOST_TEST(fails_with(through_b.open_table("rows")->get_many({{"c", "1"}}), errc::unavailable,
                        "another has its address"));
  start("c");
  const table moved = through_b.open_table("rows").value();
  BOOST_TEST(eventually([&] { return !moved.get("b", "1").error(); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
