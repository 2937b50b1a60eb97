// Shard keys, the hash and lookup maps.

#include "api/pooled_store.hpp"

#include <algorithm>

namespace tablecast::testing {
namespace {

using rule = shard_key_rule;

BOOST_FIXTURE_TEST_SUITE(strategies, pooled_store)

BOOST_AUTO_TEST_CASE(a_rule_takes_its_part_of_the_partition_key) {
  const struct {
    rule taken;
    std::string partition_key, shard_key;
  } cases[] = {
      {{}, "a-b", "a-b"},
      {rule::before_first("-"), "a-b-c", "a"},
      {rule::before_first("-"), "-b", ""},
      {rule::before_first("-"), "ab", "ab"},
      {rule::after_last("-"), "a-b-c", "c"},
      {rule::after_last("é"), "aéb", "b"},
      {rule::after_last("-"), "ab", "ab"},
      {rule::first(2), "é\U0001F600c", "é\U0001F600"},
      {rule::first(2), "a", "a"},
      {rule::last(1), "abé", "é"},
      {rule::last(3), "", ""},
  };
  for (const auto& [taken, partition_key, shard_key] : cases) {
    BOOST_TEST(taken.shard_key_of(partition_key) == shard_key);
  }
}

BOOST_AUTO_TEST_CASE(a_layout_that_contradicts_itself_is_refused) {
  const std::pair<table_options, const char*> cases[] = {
      {{.shard_key = rule::first(1)}, "for hash and lookup"},
      {{sharding::hash, rule::first(0)}, "either a delimiter or a length"},
      {{sharding::hash, {rule::part::prefix, "-", 1}}, "either a delimiter or a length"},
      {{sharding::hash, rule::before_first("--")}, "one character"},
      {{.sharding = sharding::hash, .shards = 0}, "from 1 to 1024"},
      {{.sharding = sharding::hash, .shards = limits::shards_max + 1}, "from 1 to 1024"},
      {{.sharding = sharding::hash, .lookup_map = "map"}, "for lookup"},
      {{.sharding = sharding::hash, .split_points = {"m"}}, "for range"},
      {{.sharding = sharding::lookup, .lookup_map = "a map"}, "letters"},
      {{.split_points = std::vector<std::string>(limits::split_points_max + 1)}, "at most"},
  };
  for (const auto& [layout, words] : cases) {
    BOOST_TEST(fails_with(db.create_table("films", layout), errc::invalid_argument, words));
  }
  BOOST_TEST(fails_with(db.create_table("films", {.pool = "absent"}), errc::not_found));
  BOOST_TEST(db.list_tables()->empty());
  BOOST_TEST(db.admin().list_maps()->empty());
}

// A change here would strand the rows of every existing hashed table.
BOOST_AUTO_TEST_CASE(the_hash_is_frozen) {
  const table films = db.create_table("films", {sharding::hash, rule::before_first(":")}).value();
  const std::pair<const char*, std::size_t> cases[] = {
      {"", 25}, {"a", 27}, {"abc:1", 25}, {"Drama", 27}, {"é", 24}, {"2024-02-29:x:y", 8}};
  for (const auto& [key, shard] : cases) {
    const auto operations = [&, shard = shard] {
      return db.admin().ranges("films")->at(shard).usage.operations;
    };
    const std::uint64_t before = operations();
    films.insert({key, "r"}).value();
    BOOST_TEST(operations() == before + 1, key);
  }
}

BOOST_AUTO_TEST_CASE(a_query_skips_the_shards_that_cannot_match) {
  const table films =
      db.create_table("films", {sharding::hash, rule::before_first("-"), limits::shards_max})
          .value();
  const auto ranges_read = [&](const filter& where) { return films.explain(where)->ranges_read; };
  BOOST_TEST(ranges_read(prop("PartitionKey") == "a-1") == 1U);
  BOOST_TEST(ranges_read(prop("PartitionKey") == "a-1" || prop("PartitionKey") == "abc") == 2U);
  BOOST_TEST(ranges_read(prop("PartitionKey").starts_with("a-")) == 1U);
  BOOST_TEST(ranges_read(prop("PartitionKey").starts_with("a")) == limits::shards_max);
  BOOST_TEST(films.explain({})->ranges_total == limits::shards_max);
}

BOOST_AUTO_TEST_CASE(a_map_pins_every_table_that_shares_it) {
  const admin layout = db.admin();
  const table_options tenants{.sharding = sharding::lookup,
                              .shard_key = rule::before_first("-"),
                              .lookup_map = "TENANTS",
                              .pool = "one"};
  layout.reserve_pool("two").value();
  layout.assign("tenants", {}).value();
  const table early = db.create_table("early", tenants).value();
  for (const char* key : {"b", "b!", "b-1", "bb"}) early.insert({key, "r"}).value();
  layout.assign("Tenants", {{"b", "two"}}).value();
  db.create_table("late", tenants).value();
  settings.pools.clear();  // Or they would end the reservation.
  reopen();

  const std::string pinned = "[|one)[b|two*)[b |one)[b-|two*)[b.|one)";
  BOOST_TEST(layout_of("early") == pinned);
  BOOST_TEST(layout_of("late") == pinned);
  BOOST_TEST(db.open_table("early")->count().value() == 4U);
  BOOST_TEST((db.admin().list_maps().value() == std::vector<std::string>{"tenants"}));
  BOOST_TEST((db.admin().get_map("tenants")->entries == std::vector<assignment>{{"b", "two"}}));

  db.admin().assign("tenants", {{"b", ""}}).value();
  BOOST_TEST(db.admin().status()->pools.back().ranges == 0U);
}

BOOST_AUTO_TEST_CASE(nothing_by_hand_overrules_a_map) {
  const admin layout = db.admin();
  db.create_table("films", {.sharding = sharding::lookup, .pool = "one"}).value();
  layout.assign("films", {{"m", "two"}}).value();
  BOOST_TEST(fails_with(layout.move("films", "m", "one"), errc::in_use, "pins"));
  BOOST_TEST(fails_with(layout.merge("films", "m"), errc::in_use, "needs the boundary"));
  BOOST_TEST(fails_with(layout.merge("films", "m "), errc::in_use, "needs the boundary"));
  BOOST_TEST(fails_with(layout.drain_pool("two"), errc::in_use, "edit the map"));

  layout.assign_default("films", "two").value();
  layout.merge("films", "m").value();
  BOOST_TEST(layout_of("films") == "[|two*)[m |two*)");
  layout.assign_default("films", "one").value();
  BOOST_TEST(layout_of("films") == "[|one*)[m|two*)[m |one*)");
  BOOST_TEST(layout.get_map("films")->default_pool == "one");
}

BOOST_AUTO_TEST_CASE(the_boundaries_of_the_longest_key_can_be_named) {
  const std::string longest(limits::key_units_max, 'k');
  db.create_table("films", {.sharding = sharding::lookup, .pool = "one"}).value();
  db.admin().assign("films", {{longest, "two"}}).value();
  db.admin().assign("films", {{longest, ""}}).value();
  while (db.admin().ranges("films")->size() > 1) {
    db.admin().merge("films", db.admin().ranges("films")->back().start).value();
  }
  BOOST_TEST(db.admin().events()->back().reason == "by hand");
}

BOOST_AUTO_TEST_CASE(an_edit_is_stored_whole_or_refused_whole) {
  const admin layout = db.admin();
  BOOST_TEST(fails_with(layout.assign("map", {{"a", "one"}, {"b", "absent"}}), errc::not_found));
  BOOST_TEST(fails_with(layout.assign("map", {{"a", "one"}, {"b/", "one"}}), errc::invalid_key));
  BOOST_TEST(fails_with(layout.assign("a/map", {}), errc::invalid_argument));
  BOOST_TEST(fails_with(layout.assign_default("map", "absent"), errc::not_found));
  BOOST_TEST(fails_with(layout.get_map("map"), errc::not_found));

  std::vector<assignment> most(limits::lookup_entries_max);
  std::ranges::generate(most,
                        [key = 0]() mutable { return assignment{std::to_string(key++), "one"}; });
  layout.assign("map", most).value();
  BOOST_TEST(fails_with(layout.assign("map", {{"more", "one"}}), errc::limit_reached));
  layout.assign("map", {{"more", "one"}, {"0", ""}}).value();
}

BOOST_AUTO_TEST_CASE(each_suffix_is_a_shard_up_to_the_limit) {
  const table books = db.create_table("books", {sharding::lookup, rule::after_last("-")}).value();
  db.admin().assign_default("books", "one").value();
  db.admin().assign("books", {{"1", "two"}}).value();
  BOOST_TEST(books.count().value() == 0U);
  BOOST_TEST(fails_with(books.get("a-0", "r"), errc::not_found));
  BOOST_TEST(fails_with(db.admin().split("books", "a-0"), errc::not_found));

  for (const char* key : {"a-0", "a-1", "b-0"}) books.insert({key, "r"}).value();
  BOOST_TEST(layout_of("books") == "[|one*)[|two*)");
  BOOST_TEST(books.explain(prop("PartitionKey") == "b-1")->ranges_read == 1U);
  BOOST_TEST(books.explain(prop("PartitionKey") == "b-2")->ranges_read == 0U);

  for (std::size_t suffix = 2; suffix < limits::shards_max; ++suffix) {
    books.insert({"a-" + std::to_string(suffix), "r"}).value();
  }
  BOOST_TEST(fails_with(books.insert({"a-more", "r"}), errc::limit_reached, "'more'"));
  books.insert({"b-1", "r"}).value();
  reopen();
  BOOST_TEST(db.open_table("books")->count().value() == limits::shards_max + 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
