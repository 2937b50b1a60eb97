#include "api/open_store.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast::testing {
namespace {

struct customers : open_store {
  customers() {
    add("north", "1", "Oslo", "Berg", 40);
    add("north", "2", "Oslo", "Aas", 7);
    add("south", "3", "Rome", "Conti", 256);
    add("south", "4", "Oslo", "Bakke", -1);
    films.insert({"south", "5", {{"name", "Nomad"}}}).value();
  }

  void add(std::string region, std::string id, const char* town, const char* name, int age) const {
    films.insert({std::move(region), std::move(id), {{"town", town}, {"name", name}, {"age", age}}})
        .value();
  }

  /// The RowKeys that a query gives, read in pages of two.
  std::string ids(const filter& where, query_options options = {}) const {
    options.page_size = 2;
    std::string found;
    for (const entity& each : films.query(where, options)) found += each.row_key;
    return found;
  }

  std::string reasons(const filter& where, const query_options& options = {}) const {
    return fmt::to_string(fmt::join(films.explain(where, options)->reasons, "\n"));
  }

  void check_sound(std::string_view index) const {
    BOOST_TEST(films.verify_index(index)->examples == std::vector<std::string>());
  }

  const filter in_oslo = prop("town") == "Oslo";
};

bool mentions(const std::string& text, std::string_view words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(indexes, customers)

BOOST_AUTO_TEST_CASE(the_planner_uses_an_index_only_where_the_answer_stays_the_same) {
  films.create_index("by-town", {.on = {"town"}}).value();
  BOOST_TEST(films.explain(in_oslo)->index == "by-town");
  BOOST_TEST(ids(in_oslo) == "124");
  BOOST_TEST(ids(in_oslo || prop("town") == "Rome", {.descending = true}) == "4321");
  BOOST_TEST(films.count(in_oslo && prop("age") > 0).value() == 2U);

  BOOST_TEST(ids(prop("town") > "A") == "1234");
  BOOST_TEST(films.explain(prop("town") > "A" || prop("age") > 0)->index.empty());
  BOOST_TEST(mentions(reasons(prop("age") > 0), "by-town is not used"));
  BOOST_TEST(films.explain(in_oslo && prop("PartitionKey") == "north" && prop("RowKey") == "1")
                 ->index.empty());
}

BOOST_AUTO_TEST_CASE(each_shape_reads_the_table_only_if_it_must) {
  films.create_index("keys", {.on = {"town"}}).value();
  films.create_index("some", {.on = {"town"}, .include = {"name"}}).value();
  films.create_index("all", {.on = {"town"}, .include_all = true}).value();
  const auto is_covered = [&](const char* index, std::vector<std::string> select) {
    const query_options options{.select = std::move(select), .index = index};
    BOOST_TEST(films.query(in_oslo, options).collect().value() ==
               films.query(!!in_oslo, {.select = options.select}).collect().value());
    return mentions(reasons(in_oslo, options), "all that the query needs");
  };
  BOOST_TEST(!is_covered("keys", {"name"}));
  BOOST_TEST(is_covered("some", {"name"}));
  BOOST_TEST(!is_covered("some", {"age"}));
  BOOST_TEST(is_covered("all", {}));
  BOOST_TEST(films.explain(in_oslo)->index == "all");
}

BOOST_AUTO_TEST_CASE(a_named_index_gives_its_own_order_and_omits_what_lacks_its_key) {
  films.create_index("place", {.on = {"town", "name"}}).value();
  films.create_index("age", {.on = {"age"}}).value();
  BOOST_TEST(ids({}, {.index = "place"}) == "2413");
  BOOST_TEST(ids(in_oslo && prop("name").starts_with("B"), {.index = "place"}) == "41");
  BOOST_TEST(ids(in_oslo && prop("name") < "Be", {.descending = true, .index = "place"}) == "42");
  BOOST_TEST(ids(prop("age") >= 0, {.index = "AGE"}) == "213");
  BOOST_TEST(ids({}, {.top = 3, .descending = true, .index = "age"}) == "312");
}

BOOST_AUTO_TEST_CASE(an_array_is_found_by_each_element_with_or_without_an_index) {
  films.merge({"north", "1", {{"cast", R"(["Gene Hackman", "A/B#?", "Gene Hackman"])"}}}).value();
  films.merge({"south", "3", {{"cast", R"([3, null, ["nested"], "Gene Hackman"])"}}}).value();
  films.merge({"south", "4", {{"cast", "Gene Hackman"}}}).value();
  const filter hackman = filter::parse("cast/any(a: a eq 'Gene Hackman')").value();
  BOOST_TEST(ids(hackman) == "13");
  films.create_index("actor", {.on = {"cast[]"}}).value();
  BOOST_TEST(films.explain(hackman)->index == "actor");
  BOOST_TEST(ids(hackman) == "13");
  BOOST_TEST(ids(hackman || prop("cast").has("A/B#?")) == "13");
  BOOST_TEST(ids(prop("cast").has(3)) == "3");
  BOOST_TEST(ids(prop("cast").has("nested")).empty());
  BOOST_TEST(ids({}, {.index = "actor"}) == "31");
  check_sound("actor");
}

BOOST_AUTO_TEST_CASE(long_values_that_differ_only_at_their_ends_are_told_apart) {
  const std::string stem(30'000, 'x');
  films.merge({"north", "1", {{"town", stem + "a"}}}).value();
  films.merge({"north", "2", {{"town", stem + "b"}}}).value();
  films.create_index("town", {.on = {"town"}, .local = true, .unique = true}).value();
  films.create_index("global", {.on = {"town"}}).value();
  BOOST_TEST(ids(prop("town") == stem + "b") == "2");
  BOOST_TEST(ids(prop("town") > stem + "a", {.index = "global"}) == "2");
}

BOOST_AUTO_TEST_CASE(a_filtered_index_serves_queries_that_repeat_its_filter) {
  const filter adult = prop("age") >= 18;
  films.create_index("adults", {.on = {"town"}, .where = adult}).value();
  BOOST_TEST(films.explain(in_oslo)->index.empty());
  BOOST_TEST(films.explain(adult && in_oslo)->index == "adults");
  films.merge({"north", "2", {{"age", 18}}}).value();
  films.merge({"north", "1", {{"age", 17}}}).value();
  BOOST_TEST(ids(adult && in_oslo) == "2");
  BOOST_TEST(films.verify_index("adults")->rows == 2U);
}

BOOST_AUTO_TEST_CASE(a_unique_index_refuses_a_second_holder_in_one_partition) {
  const index_options by_name{.on = {"name"}, .local = true, .unique = true};
  films.create_index("name", by_name).value();
  BOOST_TEST(fails_with(films.insert({"north", "6", {{"name", "Aas"}}}), errc::unique_violation,
                        "RowKey '2'"));
  BOOST_TEST(films.insert({"south", "6", {{"name", "Aas"}}}).error() == errc::ok);

  transaction swap;
  swap.merge({"north", "1", {{"name", "Aas"}}}).merge({"north", "2", {{"name", "Berg"}}});
  films.commit(swap).value();
  transaction twins;
  twins.insert({"north", "7", {{"name", "Dahl"}}}).insert({"north", "8", {{"name", "Dahl"}}});
  BOOST_TEST((films.commit(twins).error().operation() == 1U));
  BOOST_TEST(ids(prop("PartitionKey") == "north", {.index = "name"}) == "12");
  BOOST_TEST(ids({}) == "123456");
  BOOST_TEST(fails_with(films.query_page({}, {.index = "name"}), errc::invalid_argument, "local"));
  check_sound("name");
}

BOOST_AUTO_TEST_CASE(a_unique_index_is_not_created_over_duplicates) {
  const index_options by_town{.on = {"town"}, .local = true, .unique = true};
  BOOST_TEST(fails_with(films.create_index("town", by_town), errc::unique_violation, "north"));
  BOOST_TEST(films.list_indexes()->empty());

  films.ensure_index("town", by_town).value();
  BOOST_TEST(eventually([&] { return films.list_indexes()->at(0).state == index_state::failed; }));
  films.erase("north", "2").value();
  films.rebuild_index("town").value();
  check_sound("town");
}

BOOST_AUTO_TEST_CASE(ensuring_is_idempotent_and_refuses_another_definition) {
  films.ensure_index("town", {.on = {"town"}, .include = {"name", "age"}}).value();
  reopen();
  films.ensure_index("Town", {.on = {"town"}, .include = {"age", "name"}}).value();
  BOOST_TEST(
      fails_with(films.ensure_index("town", {.on = {"town"}}), errc::already_exists, "another"));
  BOOST_TEST(fails_with(films.ensure_view("town", {}), errc::already_exists));
  films.wait_for_index("town").value();
  const index_info info = films.list_indexes()->at(0);
  BOOST_TEST((info.state == index_state::ready));
  BOOST_TEST(info.backfilled_entities == 5U);
  BOOST_TEST(info.lag.count() == 0);
}

BOOST_AUTO_TEST_CASE(a_wrong_definition_is_refused_with_its_cause) {
  const std::vector<std::pair<index_options, const char*>> cases = {
      {{.on = {}}, "needs a property"},
      {{.on = {"a", "a"}}, "twice"},
      {{.on = {"a[]", "b[]"}}, "one part"},
      {{.on = {"Timestamp"}, .unique = true}, "local"},
      {{.on = {"a"}, .include = {"b"}, .include_all = true}, "either"},
      {{.on = {"a", "b", "c", "d", "e", "f", "g", "h", "i"}}, "at most 8"},
  };
  for (const auto& [definition, cause] : cases) {
    BOOST_TEST(fails_with(films.create_index("wrong", definition), errc::invalid_argument, cause));
  }
  BOOST_TEST(fails_with(films.drop_index("absent"), errc::index_not_found, "absent"));
  BOOST_TEST(fails_with(films.query_page({}, {.index = "absent"}), errc::index_not_found));
}

BOOST_AUTO_TEST_CASE(an_eventual_read_sees_a_write_that_was_waited_for) {
  films.create_index("town", {.on = {"town"}}).value();
  const etag written = films.merge({"south", "3", {{"town", "Oslo"}}}).value();
  films.wait_for_index("town", written).value();
  BOOST_TEST(ids(in_oslo, {.index = "town", .eventual = true}) == "1234");
}

BOOST_AUTO_TEST_CASE(a_token_outlives_the_index_that_the_planner_chose) {
  films.create_index("town", {.on = {"town"}}).value();
  const std::string token = films.query_page(in_oslo, {.page_size = 1})->continuation;
  BOOST_TEST(fails_with(films.query_page(in_oslo, {.continuation = token, .index = "town"}),
                        errc::invalid_continuation));
  films.drop_index("town").value();
  BOOST_TEST(ids(in_oslo, {.continuation = token}) == "24");
}

BOOST_AUTO_TEST_CASE(an_index_table_is_hidden_and_goes_with_its_table) {
  films.create_index("town", {.on = {"town"}}).value();
  films.rebuild_index("town").value();
  BOOST_TEST(db.list_tables().value() == std::vector<std::string>{"films"});
  BOOST_TEST(fails_with(db.open_table("films.town"), errc::invalid_table_name));
  db.admin().split("films.town", "5350").value();  // Text, from "P" on.
  BOOST_TEST(db.admin().ranges("films.town")->at(1).start == "5350");
  BOOST_TEST(ids({}, {.descending = true, .index = "town"}) == "3421");
  BOOST_TEST(db.admin().status()->pools.at(0).ranges == 3U);
  db.drop_table("films").value();
  BOOST_TEST(db.admin().status()->pools.at(0).ranges == 0U);
}

BOOST_AUTO_TEST_CASE(a_pinned_tenants_index_rows_stay_on_its_pool) {
  const admin layout = db.admin();
  layout.add_pool({.name = "vault", .reserved = true}).value();
  films = db.create_table("orders", {sharding::lookup, shard_key_rule::before_first("-")}).value();
  add("acme-1", "1", "Oslo", "Berg", 1);
  add("other-1", "2", "Oslo", "Aas", 2);
  films.create_index("everyone", {.on = {"town"}}).value();
  BOOST_TEST(fails_with(layout.assign("orders", {{"acme", "vault"}}), errc::in_use, "everyone"));
  films.drop_index("everyone").value();
  films.create_index("town", {.on = {"town"}, .per_tenant = true}).value();
  layout.assign("orders", {{"acme", "vault"}}).value();

  BOOST_TEST(layout.ranges("orders.town")->at(1).pool == "vault");
  BOOST_TEST(layout.ranges("orders.town")->at(1).start == "61636d65");  // acme
  const filter of_acme = prop("PartitionKey").starts_with("acme-") && in_oslo;
  BOOST_TEST(films.explain(of_acme)->index == "town");
  BOOST_TEST(ids(of_acme) == "1");
  BOOST_TEST(mentions(reasons(in_oslo), "per tenant"));
  BOOST_TEST(fails_with(films.create_view("all", {}), errc::invalid_argument, "reserved"));
  BOOST_TEST(films.create_view("all", {.may_leave_reserved_pools = true}).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(the_status_warns_of_indexes_that_help_little) {
  for (int batch = 0; batch < 30; ++batch) {
    transaction group;
    for (int i = 0; i < 100; ++i) {
      const int n = (batch * 100) + i;
      group.insert(
          {"p", std::to_string(n), {{"few", i % 2}, {"skewed", i < 90 ? -1 : n}, {"good", n}}});
    }
    films.commit(group).value();
  }
  for (const char* name : {"few", "skewed", "good"})
    films.create_index(name, {.on = {name}}).value();
  const auto warnings = [&] {
    std::map<advice_kind, std::string> found;
    const store_status status = db.admin().status().value();
    for (const advice& each : status.advice) found[each.kind] += each.message;
    return found;
  };
  reopen();
  auto found = warnings();
  BOOST_TEST(mentions(found[advice_kind::few_index_values], "index few has only 2"));
  if (reach_under_test() != reach::cluster)
    BOOST_TEST(mentions(found[advice_kind::skewed_index], "index skewed"));
  BOOST_TEST(!mentions(found[advice_kind::skewed_index], "good"));
  BOOST_TEST(found[advice_kind::unused_index].empty());
  reopen({.upkeep = {.unused_after = std::chrono::milliseconds(1)}});
  BOOST_TEST(eventually([&] { return mentions(warnings()[advice_kind::unused_index], "good"); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
