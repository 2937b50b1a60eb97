#include "api/open_store.hpp"

#include <cmath>
#include <limits>

namespace tablecast::testing {
namespace {

using namespace std::string_literals;
using names = std::vector<std::string>;

entity with_properties(const std::string& prefix, int count, const value& each) {
  entity row("p", "r");
  for (int i = 0; i < count; ++i) row[prefix + std::to_string(i)] = each;
  return row;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tables, open_store)

BOOST_AUTO_TEST_CASE(names_keep_their_case_but_compare_without_it) {
  db.create_table("Zoo").value();
  db.create_table("Actors").value();
  BOOST_TEST(fails_with(db.create_table("FILMS"), errc::table_exists));
  BOOST_TEST(db.open_table("zOO")->name() == "Zoo");
  BOOST_TEST(db.ensure_table("actors")->name() == "Actors");
  reopen();
  BOOST_TEST(*db.list_tables() == (names{"Actors", "films", "Zoo"}));
  db.drop_table("ZOO").value();
  BOOST_TEST(*db.list_tables() == (names{"Actors", "films"}));
}

BOOST_AUTO_TEST_CASE(a_view_lends_one_version_for_as_long_as_it_lives) {
  const binary poster{std::byte{0}, std::byte{255}};
  const etag written =
      films.insert({"p", "r", {{"title", "Heat"}, {"poster", poster}, {"year", 1995}}}).value();
  const entity_view view = films.get_view("p", "r").value();
  films.merge({"p", "r", {{"title", "Ran"}}}).value();
  BOOST_TEST((films.async().get_view("p", "r").wait()->text("title") == "Ran"));
  films.erase("p", "r").value();
  BOOST_TEST(fails_with(films.get_view("p", "r"), errc::not_found));
  BOOST_TEST(fails_with(films.get_view("a/b", "r"), errc::invalid_key));
  reopen();

  BOOST_TEST(view.etag() == written);
  BOOST_TEST((view.text("title") == "Heat"));
  BOOST_TEST(std::ranges::equal(view.bytes("poster").value(), poster));
  BOOST_TEST(view["year"] == value(1995));
  BOOST_TEST((!view.text("year") && !view.bytes("title") && view["absent"].is_null()));
  BOOST_TEST((entity_view().etag().is_any() && !entity_view().text("title")));
}

BOOST_AUTO_TEST_CASE(a_refused_table_is_not_made) {
  BOOST_TEST(fails_with(db.create_table("my_films"), errc::invalid_table_name, "'my_films'"));
  BOOST_TEST(fails_with(db.ensure_table("tables"), errc::invalid_table_name, "reserved"));
  BOOST_TEST(fails_with(db.create_table("split", {.split_points = {"a/b"}}), errc::invalid_key));
  BOOST_TEST(fails_with(db.open_table("split"), errc::table_not_found, "'split'"));
  BOOST_TEST(fails_with(db.drop_table("split"), errc::table_not_found, "'split'"));
}

BOOST_AUTO_TEST_CASE(split_points_may_repeat_and_come_in_any_order) {
  db.create_table("split", {.split_points = {"m", "", "c", "m"}}).value();
  reopen();
  BOOST_TEST(db.ensure_table("split", {.split_points = {"x"}})->explain({})->ranges_total == 3U);
}

BOOST_AUTO_TEST_CASE(a_dropped_table_leaves_nothing_to_its_successor_or_neighbour) {
  const table other = db.create_table("other").value();
  other.insert({"", ""}).value();
  const etag before = films.insert({"p", "r"}).value();
  db.drop_table("films").value();
  BOOST_TEST(fails_with(films.get("p", "r"), errc::table_not_found, "films"));
  BOOST_TEST(fails_with(films.insert({"p", "r"}), errc::table_not_found, "films"));
  BOOST_TEST(fails_with(films.query().collect(), errc::table_not_found, "films"));
  BOOST_TEST(*other.count() == 1U);

  db.create_table("films").value();
  BOOST_TEST(*films.insert({"p", "r"}) != before);
  reopen();
  BOOST_TEST(*films.count() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(writes, open_store)

BOOST_AUTO_TEST_CASE(every_type_and_the_longest_keys_come_back_after_a_restart) {
  entity row(std::string(1024, 'p'), std::string(1024, 'r'),
             {{"text", "a\0é"s},
              {"empty", ""},
              {"bytes", binary(65'536, std::byte{7})},
              {"flag", false},
              {"small", -1},
              {"large", std::numeric_limits<std::int64_t>::max()},
              {"real", -std::numeric_limits<double>::infinity()},
              {"time", *parse_datetime("1601-01-01")},
              {"id", guid{{1, 2}}}});
  row.etag = films.insert(row).value();
  films.insert({"", "", {{"nan", std::nan("")}, {"zero", -0.0}, {"unset", nullptr}}}).value();
  reopen();
  BOOST_TEST(*films.get(row.partition_key, row.row_key) == row);
  const entity odd = films.get("", "").value();
  BOOST_TEST(std::isnan(odd["nan"].as<double>()));
  BOOST_TEST(std::signbit(odd["zero"].as<double>()));
  BOOST_TEST(!odd.properties.contains("unset"));
}

BOOST_AUTO_TEST_CASE(each_write_meets_each_condition) {
  using enum errc;
  const property_map replaced = {{"b", 2}};
  const property_map merged = {{"a", 1}, {"b", 2}};
  const struct {
    write_kind kind;
    errc if_absent, if_stale, if_current_or_any;
    property_map leaves;
  } cases[] = {
      {write_kind::insert, ok, already_exists, already_exists, {{"a", 1}}},
      {write_kind::replace, not_found, etag_mismatch, ok, replaced},
      {write_kind::merge, not_found, etag_mismatch, ok, merged},
      {write_kind::insert_or_replace, ok, ok, ok, replaced},
      {write_kind::insert_or_merge, ok, ok, ok, merged},
      {write_kind::erase, not_found, etag_mismatch, ok, {}},
  };
  for (const auto& each : cases) {
    const std::string key = std::to_string(static_cast<int>(each.kind));
    BOOST_TEST_INFO_SCOPE("write_kind " << key);
    const auto reset = [&] { return *films.insert_or_replace({"p", key, {{"a", 1}}}); };
    const auto write_if = [&](etag expected) {
      entity target("p", key, {{"a", nullptr}, {"b", 2}});
      target.etag = expected;
      return films.commit(transaction().add(each.kind, target)).error().code();
    };
    BOOST_TEST(write_if(etag::any()) == each.if_absent);
    const etag stale = reset();
    reset();
    BOOST_TEST(write_if(stale) == each.if_stale);
    BOOST_TEST(write_if(reset()) == each.if_current_or_any);
    reset();
    BOOST_TEST(write_if(etag::any()) == each.if_current_or_any);
    const auto left = films.get("p", key);
    BOOST_TEST(((left ? left->properties : property_map()) == each.leaves));
  }
}

BOOST_AUTO_TEST_CASE(an_etag_does_not_outlive_a_delete) {
  const etag first = films.insert({"p", "r"}).value();
  films.erase("p", "r", first).value();
  BOOST_TEST(fails_with(films.get("p", "r"), errc::not_found, "(PartitionKey 'p', RowKey 'r')"));
  films.insert({"p", "r"}).value();
  BOOST_TEST(fails_with(films.erase("p", "r", first), errc::etag_mismatch, "RowKey 'r'"));
}

BOOST_AUTO_TEST_CASE(a_merge_cannot_grow_an_entity_past_the_limits) {
  const etag many = films.insert(with_properties("a", 252, 1)).value();
  BOOST_TEST(fails_with(films.merge(with_properties("b", 1, 1)), errc::too_many_properties, "255"));
  BOOST_TEST(films.get("p", "r")->etag == many);

  const etag large = films.replace(with_properties("a", 15, binary(65'536))).value();
  BOOST_TEST(fails_with(films.insert_or_merge(with_properties("b", 1, binary(65'536))),
                        errc::entity_too_large, "1048576"));
  BOOST_TEST(films.get("p", "r")->etag == large);
}

BOOST_AUTO_TEST_CASE(reads_check_their_keys_too) {
  BOOST_TEST(fails_with(films.get("p", "F/X"), errc::invalid_key, "RowKey"));
  BOOST_TEST(fails_with(films.get_many({{"p", "r"}, {"\xff", "r"}}), errc::invalid_key));
  BOOST_TEST(films.get_many(std::vector<entity_key>(1000))->size() == 1000U);
  BOOST_TEST(
      fails_with(films.get_many(std::vector<entity_key>(1001)), errc::invalid_argument, "1000"));
}

BOOST_AUTO_TEST_CASE(update_starts_again_after_a_conflict) {
  films.insert({"p", "r", {{"n", 1}, {"old", true}}}).value();
  int attempts = 0;
  const auto written = films.update("p", "r", [&](entity& row) {
    if (++attempts == 1) films.merge({"p", "r", {{"n", 10}}}).value();
    row["n"] = row["n"].as<int>() + 1;
    row["old"] = nullptr;
    row.etag = etag::any();  // Must not lift the condition.
  });
  BOOST_TEST(attempts == 2);
  BOOST_TEST((written->properties == property_map{{"n", 11}}));
  BOOST_TEST(*films.get("p", "r") == *written);
}

BOOST_AUTO_TEST_CASE(an_update_that_fails_writes_nothing) {
  const etag before = films.insert({"p", "r"}).value();
  const auto refuse = [](entity& /*row*/) -> result<void> {
    return error(errc::etag_mismatch, "sold out");
  };
  BOOST_TEST(fails_with(films.update("p", "r", refuse), errc::etag_mismatch, "sold out"));
  BOOST_TEST(fails_with(films.update("p", "absent", refuse), errc::not_found));
  BOOST_TEST(fails_with(films.update("p", "r", [](entity& row) { row.row_key = "s"; }),
                        errc::invalid_argument, "keys"));
  BOOST_TEST(fails_with(films.update("p", "r", [](entity& row) { row["n"].as<int>(); }),
                        errc::type_mismatch));
  const auto throws = [](entity& /*row*/) { throw std::out_of_range("the caller's own"); };
  BOOST_CHECK_THROW(films.update("p", "r", throws).value(), std::out_of_range);
  BOOST_TEST(films.get("p", "r")->etag == before);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(transactions, open_store)

BOOST_AUTO_TEST_CASE(all_entities_of_one_share_its_etag) {
  transaction group;
  for (int i = 0; i < 100; ++i) group.insert({"p", std::to_string(i)});
  const etag version = films.commit(group).value();
  BOOST_TEST(*films.count(prop("Timestamp") == version.timestamp()) == 100U);
}

BOOST_AUTO_TEST_CASE(a_failure_gives_its_index_and_changes_nothing) {
  const etag stale = films.insert({"p", "erased"}).value();
  films.insert(with_properties("a", 252, 1)).value();
  const std::vector<entity> before = films.query().collect().value();
  const transaction start = transaction().insert({"p", "new"}).erase("p", "erased");
  const std::vector<std::pair<transaction, errc>> cases = {
      {transaction(start).insert({"p", "r"}), errc::already_exists},
      {transaction(start).replace({"p", "absent"}), errc::not_found},
      {transaction(start).erase("p", "r", stale), errc::etag_mismatch},
      {transaction(start).merge({"p", "r", {{"b", 1}}}), errc::too_many_properties},
      {transaction(start).merge({"p", "new"}), errc::duplicate_entity},
      {transaction(start).insert({"q", "other"}), errc::mixed_partitions},
      {transaction(start).insert({"p", "a#b"}), errc::invalid_key},
      {transaction(start).insert({"p", "s", {{"Timestamp", 1}}}), errc::invalid_property_name},
  };
  for (auto [group, code] : cases) {
    const auto outcome = films.commit(group.insert({"p", "last"}));
    BOOST_TEST(fails_with(outcome, code));
    BOOST_TEST(outcome.error().operation().value() == 2U);
    BOOST_TEST((*films.query().collect() == before));
  }
  BOOST_TEST(fails_with(films.commit({}), errc::invalid_argument, "empty"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
