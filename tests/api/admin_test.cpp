// Ranges, pools and the supervisor, as an operator sees them.

#include "api/pooled_store.hpp"

#include <algorithm>
#include <fstream>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct films_on_one : pooled_store {
  films_on_one() {
    const table films = db.create_table("films", {.pool = "one"}).value();
    for (const char* genre : {"Comedy", "Drama", "Western"}) films.insert({genre, "r"}).value();
  }

  tablecast::admin admin() const { return db.admin(); }
  table films() const { return db.open_table("films").value(); }
  pool_info pool(std::size_t index) const { return admin().status()->pools.at(index); }

  void turn_balancing_on(balancing_options rules) {
    settings.balancing = rules;
    settings.balancing.interval = 20ms;
    reopen();
  }

  bool is_advised(advice_kind kind) const {
    return std::ranges::any_of(admin().status()->advice, [&](const advice& each) {
      return each.kind == kind && each.table == "films";
    });
  }
};

BOOST_FIXTURE_TEST_SUITE(ranges_by_hand, films_on_one)

BOOST_AUTO_TEST_CASE(split_move_and_merge_leave_events_that_outlive_a_restart) {
  admin().split("FILMS", "Drama").value();
  admin().move("films", "Western", "TWO").value();
  BOOST_TEST(layout_of("films") == "[|one)[Drama|two)");
  BOOST_TEST((admin().ranges("films")->front().end == "Drama"));
  BOOST_TEST(!admin().ranges("films")->back().end);

  reopen();
  BOOST_TEST(layout_of("films") == "[|one)[Drama|two)");
  admin().merge("films", "Drama").value();
  BOOST_TEST(admin().ranges("films")->size() == 1U);
  BOOST_TEST(films().count().value() == 3U);

  const std::vector<event> events = admin().events().value();
  BOOST_TEST_REQUIRE(events.size() == 4U);
  BOOST_TEST(to_string(events[0]) == "films: split [start, end) at 'Drama' (by hand)");
  BOOST_TEST(to_string(events[1]) == "films: moved ['Drama', end) from one to two (by hand)");
  BOOST_TEST((events[3].kind == event_kind::merge));
  BOOST_TEST(events[3].number == 4U);
  BOOST_TEST(admin().events(3)->size() == 1U);
}

BOOST_AUTO_TEST_CASE(only_the_latest_events_are_kept) {
  for (std::size_t i = 0; i < limits::events_max / 2 + 1; ++i) {
    admin().split("films", "Drama").value();
    admin().merge("films", "Drama").value();
  }
  reopen();
  BOOST_TEST(admin().events()->size() == limits::events_max);
  BOOST_TEST(admin().events()->front().number == 3U);
}

BOOST_AUTO_TEST_CASE(a_refusal_changes_nothing) {
  admin().split("films", "Drama").value();
  admin().reserve_pool("two").value();
  BOOST_TEST(fails_with(admin().split("films", "Drama"), errc::already_exists, "'Drama'"));
  BOOST_TEST(fails_with(admin().split("films", ""), errc::already_exists));
  BOOST_TEST(fails_with(admin().split("films", "\xff"), errc::invalid_key));
  BOOST_TEST(fails_with(admin().split("films", std::string(2000, 'k')), errc::key_too_long));
  BOOST_TEST(fails_with(admin().split("films", {"k", 1}), errc::invalid_argument, "no shard 1"));
  BOOST_TEST(fails_with(admin().split("absent", "k"), errc::table_not_found));
  BOOST_TEST(fails_with(admin().ranges("absent"), errc::table_not_found));
  BOOST_TEST(fails_with(admin().merge("films", "Western"), errc::not_found, "'Western'"));
  BOOST_TEST(fails_with(admin().merge("films", ""), errc::not_found));
  BOOST_TEST(fails_with(admin().move("films", "k", "absent"), errc::not_found, "'absent'"));
  BOOST_TEST(fails_with(admin().move("films", "k", "two"), errc::invalid_argument, "reserved"));
  BOOST_TEST(layout_of("films") == "[|one)[Drama|one)");
  BOOST_TEST(admin().events()->size() == 1U);

  opener.close();
  BOOST_TEST(fails_with(admin().split("films", "k"), errc::closed));
  BOOST_TEST(fails_with(admin().status(), errc::closed));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(pools, films_on_one)

BOOST_AUTO_TEST_CASE(a_pool_is_drained_and_then_removed) {
  BOOST_TEST(fails_with(admin().remove_pool("one"), errc::in_use, "must be drained"));
  const std::filesystem::path files = pool(0).directory;
  admin().drain_pool("one").value();
  BOOST_TEST(layout_of("films") == "[|two)");
  BOOST_TEST(pool(0).is_drained);
  BOOST_TEST(fails_with(db.create_table("other", {.pool = "one"}), errc::invalid_argument));
  BOOST_TEST(fails_with(admin().assign("map", {{"k", "one"}}), errc::invalid_argument, "drained"));

  admin().remove_pool("one").value();
  BOOST_TEST(!exists(files));
  BOOST_TEST(fails_with(admin().remove_pool("one"), errc::not_found));
  admin().add_pool({"one"}).value();
  BOOST_TEST(films().count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(one_pool_always_stays_open) {
  admin().reserve_pool("one").value();
  BOOST_TEST(layout_of("films") == "[|two)");
  BOOST_TEST(fails_with(admin().reserve_pool("two"), errc::in_use));
  BOOST_TEST(fails_with(admin().drain_pool("two"), errc::in_use));
  admin().reserve_pool("one", false).value();
  admin().drain_pool("two").value();

  if (reach_under_test() == reach::cluster) return;  // A node's options only add pools.
  opener.close();
  settings.pools = {{.name = "one", .reserved = true}};
  BOOST_TEST(fails_with(store::open(directory.path(), settings), errc::in_use));
}

BOOST_AUTO_TEST_CASE(a_new_pool_needs_a_new_name_and_an_empty_directory) {
  std::ofstream(directory.path() / "file") << "text";
  BOOST_TEST(fails_with(admin().add_pool({"ONE"}), errc::already_exists));
  BOOST_TEST(fails_with(admin().add_pool({"../up"}), errc::invalid_argument));
  BOOST_TEST(fails_with(admin().add_pool({""}), errc::invalid_argument));
  BOOST_TEST(fails_with(admin().add_pool({"new", "pools/one"}), errc::invalid_argument, "empty"));
  BOOST_TEST(
      fails_with(admin().add_pool({"new", directory.path() / "file/below"}), errc::io_error));
  BOOST_TEST(fails_with(admin().drain_pool("new"), errc::not_found));
  BOOST_TEST(fails_with(admin().reserve_pool("new"), errc::not_found));
  reopen();
  BOOST_TEST(admin().status()->pools.size() == 2U);
  BOOST_TEST(films().count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(annotations_last_as_long_as_their_table) {
  admin().annotate("films", "owner", "ann").value();
  admin().annotate("", "owner", std::string(limits::annotation_bytes_max, 'x')).value();
  BOOST_TEST(
      fails_with(admin().annotate("", "big", std::string(65'537, 'x')), errc::value_too_large));
  reopen();
  BOOST_TEST(admin().annotations("FILMS")->at("owner") == "ann");
  db.drop_table("films").value();
  db.create_table("films").value();
  BOOST_TEST(admin().annotations("films")->empty());
  BOOST_TEST(admin().annotations("")->size() == 1U);
  admin().annotate("", "owner", "").value();
  BOOST_TEST(admin().annotations("")->empty());
}

BOOST_AUTO_TEST_CASE(options_add_pools_and_change_those_that_exist, *unless_clustered()) {
  settings = options::from_toml(R"(
    [balancing]
    interval = "10ms"
    [[pools]]
    name = "ONE"
    reserved = true
    [[pools]]
    name = "three"
    directory = "elsewhere"
    capacity = "1GiB")")
                 .value();
  reopen();
  BOOST_TEST(eventually([&] { return pool(0).ranges == 0; }));

  settings.pools.clear();
  reopen();
  BOOST_TEST(pool(0).name == "one");
  BOOST_TEST(pool(0).is_reserved);
  BOOST_TEST(pool(2).directory == directory.path() / "elsewhere");
  BOOST_TEST(pool(2).capacity == 1U << 30);
  BOOST_TEST(films().count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(a_directory_may_move_but_not_pass_for_another, *unless_clustered()) {
  opener.close();
  const std::filesystem::path root = directory.path();
  rename(root / "pools/one", root / "moved");
  BOOST_TEST(fails_with(store::open(root), errc::corruption, "missing"));
  rename(root / "pools/two", root / "pools/one");
  rename(root / "moved", root / "pools/two");
  BOOST_TEST(fails_with(store::open(root), errc::corruption, "other than this store's pool one"));

  settings.pools = {{"one", "pools/two"}, {"two", "pools/one"}};
  reopen();
  BOOST_TEST(films().count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(a_pool_that_is_restored_alone_is_refused, *unless_clustered()) {
  const std::filesystem::path root = directory.path();
  opener.close();
  copy(root / "pools/one", root / "earlier");
  reopen();
  admin().move("films", "Drama", "two").value();
  opener.close();
  settings.pools = {{"one", "earlier"}};
  BOOST_TEST(fails_with(store::open(root, settings), errc::corruption,
                        "disagree on who holds key '' in shard 0"));

  settings.pools.clear();
  reopen();
  BOOST_TEST(films().count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(a_new_pool_takes_only_its_share_of_a_hashed_table) {
  db.create_table("orders", {.sharding = sharding::hash, .shards = 12}).value();
  admin().add_pool({"three"}).value();
  admin().rebalance().value();
  BOOST_TEST(admin().events()->size() == 4U);
  BOOST_TEST(pool(2).ranges == 4U);

  turn_balancing_on({});
  admin().add_pool({"four"}).value();
  BOOST_TEST(eventually([&] { return admin().events()->size() == 7; }));
  BOOST_TEST(pool(3).ranges == 3U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(the_supervisor, films_on_one)

BOOST_AUTO_TEST_CASE(splits_under_load_and_merges_only_its_own_boundaries) {
  admin().split("films", "Western").value();
  turn_balancing_on({.split_rate = 100, .merge_after = 0s, .busy_rate = 10});
  const auto is_spread = [&] {
    for (const char* genre : {"Comedy", "Drama"}) films().get(genre, "r").value();
    return pool(1).ranges > 0;
  };
  BOOST_REQUIRE(eventually(is_spread));
  BOOST_TEST(eventually([&] { return admin().ranges("films")->size() == 2; }));
  BOOST_TEST(admin().ranges("films")->back().start == "Western");
}

BOOST_AUTO_TEST_CASE(splits_a_pinned_range_in_place_and_keeps_out_of_a_reserved_pool) {
  settings.pools = {{"one"}, {"two"}, {.name = "kept", .reserved = true}};
  turn_balancing_on({.split_rate = 100, .busy_rate = 10});
  admin().assign_default("tenants", "one").value();
  const table tenants = db.create_table("tenants", {sharding::lookup}).value();
  const auto is_spread = [&] {
    for (const char* key : {"a", "b"}) tenants.insert_or_replace({key, "r"}).value();
    films().get("Drama", "r").value();
    return pool(1).ranges > 0 && admin().ranges("tenants")->size() > 1;
  };
  BOOST_REQUIRE(eventually(is_spread));
  for (const range_info& range : admin().ranges("tenants").value()) BOOST_TEST(range.pool == "one");
  BOOST_TEST(pool(2).ranges == 0U);
}

BOOST_AUTO_TEST_CASE(splits_by_size_between_partitions) {
  std::mt19937_64 random = seeded_random();
  // RocksDB's estimate of a write buffer can be several times too low, so most rows must be in
  // files.
  settings.memory_budget = 16 << 20;
  turn_balancing_on({.split_rate = 1'000'000, .split_size = 1 << 20});
  for (int partition = 0; partition < 80; ++partition) {
    transaction rows;
    for (int row = 0; row < 100; ++row) {
      binary noise(1000);
      std::ranges::generate(noise, [&] { return static_cast<std::byte>(random()); });
      rows.insert({std::to_string(partition), std::to_string(row), {{"noise", noise}}});
    }
    films().commit(rows).value();
  }
  BOOST_REQUIRE(eventually([&] { return admin().ranges("films")->size() >= 3; }));
  BOOST_TEST(admin().events()->front().reason.starts_with("it holds"));
  BOOST_TEST(films().count().value() == 8003U);
}

BOOST_AUTO_TEST_CASE(advises_on_load_that_it_cannot_spread) {
  turn_balancing_on({.split_rate = 100});
  BOOST_TEST(eventually([&] {
    films().get("Drama", "r").value();
    return is_advised(advice_kind::hot_partition);
  }));
  int sequence = 1'000'000;
  BOOST_TEST(eventually([&] {
    for (int i = 0; i < 10; ++i) films().insert({"z" + std::to_string(++sequence), "r"}).value();
    return is_advised(advice_kind::sequential_keys);
  }));
  BOOST_TEST(eventually([&] { return admin().status()->advice.empty(); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
