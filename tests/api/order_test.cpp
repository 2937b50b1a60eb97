#include "api/numbered_rows.hpp"
#include "api/open_store.hpp"

namespace tablecast::testing {
namespace {

struct ranked_films : open_store {
  ranked_films() {
    add("a", "1", "drama", 1999);
    add("a", "2", "comedy", nullptr);
    add("a", "3", "drama", 256.5);
    add("b", "4", "comedy", std::int64_t{1999});
    add("b", "5", "drama", nullptr);
    add("b", "6", "drama", -1);
  }

  void add(const char* partition, const char* id, const char* genre, value year) const {
    films.insert({partition, id, {{"genre", genre}, {"year", std::move(year)}}}).value();
  }

  /// The RowKeys that a query gives. A loop and pages of one must agree on them.
  std::string ids(const filter& where, query_options options) const {
    options.page_size = 1;
    std::string looped;
    for (const entity& each : films.query(where, options)) looped += each.row_key;
    std::string paged;
    do {
      paged += next_page(where, options);
    } while (!options.continuation.empty());
    BOOST_TEST(paged == looped);
    return looped;
  }

  std::string next_page(const filter& where, query_options& options) const {
    const page<entity> found = films.query_page(where, options).value();
    options.continuation = found.continuation;
    std::string keys;
    for (const entity& each : found.entities) keys += each.row_key;
    return keys;
  }

  bool explains(const filter& where, const query_options& options, std::string_view words) const {
    return to_string(films.explain(where, options).value()).find(words) != std::string::npos;
  }

  const filter dramas = prop("genre") == "drama";
  const query_options by_year{.order_by = {"year"}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ordered_queries, ranked_films)

BOOST_AUTO_TEST_CASE(absent_properties_come_last_with_and_without_an_index) {
  const auto check_all = [&] {
    BOOST_TEST(ids({}, by_year) == "631425");
    BOOST_TEST(ids({}, {.order_by = {"year desc"}}) == "413652");
    BOOST_TEST(ids({}, {.descending = true, .order_by = {"year DESC"}}) == "631425");
    BOOST_TEST(ids({}, {.top = 5, .order_by = {"year asc"}}) == "63142");
    BOOST_TEST(ids({}, {.top = 0, .order_by = {"year"}}).empty());
    BOOST_TEST(ids({}, {.select = {"genre"}, .order_by = {"year"}}) == "631425");
    BOOST_TEST(ids({}, {.order_by = {"genre", "year"}}) == "463125");
    BOOST_TEST(ids({}, {.order_by = {"genre desc", "year"}}) == "631425");
    BOOST_TEST(ids(dramas, by_year) == "6315");
    BOOST_TEST(ids(prop("year") > 0, by_year) == "314");
    BOOST_TEST(ids(prop("PartitionKey") == "a", by_year) == "312");
    BOOST_TEST(ids({}, {.order_by = {"RowKey desc"}}) == "654321");
    BOOST_TEST(ids({}, {.order_by = {"PartitionKey desc", "RowKey"}}) == "456123");
  };
  check_all();
  films.create_index("year", {.on = {"year"}}).value();
  films.create_index("both", {.on = {"genre", "year"}, .include_all = true}).value();
  films.create_index("local", {.on = {"year"}, .local = true}).value();
  check_all();
}

BOOST_AUTO_TEST_CASE(a_filter_at_its_limit_loses_no_entity_that_the_index_lacks) {
  std::vector<std::string> genres(limits::filter_comparisons_max, "none");
  genres[0] = "drama";
  const std::string expected = ids(dramas, by_year);
  BOOST_TEST(ids(prop("genre").in(genres), by_year) == expected);
  films.create_index("year", {.on = {"year"}}).value();
  BOOST_TEST(ids(prop("genre").in(genres), by_year) == expected);
}

BOOST_AUTO_TEST_CASE(explain_says_how_the_order_is_served) {
  BOOST_TEST(explains({}, by_year, "a sort"));
  BOOST_TEST(explains({}, {.top = 3, .order_by = {"year"}}, "the first 3"));
  BOOST_TEST(explains({}, {.order_by = {"PartitionKey", "RowKey"}}, "that of the keys"));
  BOOST_TEST(explains(prop("PartitionKey") == "a", {.order_by = {"RowKey"}}, "that of the keys"));
  films.create_index("both", {.on = {"genre", "year"}}).value();
  BOOST_TEST(films.explain(dramas, by_year)->index == "both");
  BOOST_TEST(explains(dramas, by_year, "then a scan"));
  BOOST_TEST(films.explain(dramas && prop("year").exists(), by_year)->order == "that of the index");
  BOOST_TEST(films.explain({}, by_year)->index.empty());
  BOOST_TEST(films.explain({}, {.order_by = {"genre", "year desc"}})->index.empty());
}

BOOST_AUTO_TEST_CASE(a_token_outlives_the_creation_and_the_dropping_of_the_index) {
  for (const auto& [order, expected] : {std::pair{"year", "6315"}, {"year desc", "1365"}}) {
    for (std::size_t pages = 1; pages < 4; ++pages) {
      query_options sorted{.page_size = 1, .order_by = {order}};
      query_options indexed = sorted;
      std::string start;
      for (std::size_t i = 0; i < pages; ++i) start += next_page(dramas, sorted);
      films.create_index("both", {.on = {"genre", "year"}}).value();
      BOOST_TEST(start + ids(dramas, sorted) == expected);

      start.clear();
      for (std::size_t i = 0; i < pages; ++i) start += next_page(dramas, indexed);
      films.drop_index("both").value();
      BOOST_TEST(start + ids(dramas, indexed) == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_loop_keeps_its_snapshot_while_entities_change_places) {
  for (const bool has_index : {false, true}) {
    if (has_index) films.create_index("year", {.on = {"year"}}).value();
    std::string found;
    for (const entity& each : films.query({}, {.page_size = 1, .order_by = {"year"}})) {
      found += each.row_key;
      films.update("b", "6", patch().remove("year")).value();
      films.update("a", "2", patch().set("year", 300)).value();
    }
    BOOST_TEST(found == "631425");
    films.update("b", "6", patch().set("year", -1)).value();
    films.update("a", "2", patch().remove("year")).value();
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_order_and_a_token_of_another_order_are_refused) {
  BOOST_TEST(
      fails_with(films.query_page({}, {.order_by = {"year up"}}), errc::invalid_argument, "desc"));
  BOOST_TEST(!films.query_page({}, {.order_by = {""}}));
  BOOST_TEST(fails_with(films.query_page({}, {.index = "x", .order_by = {"year"}}),
                        errc::invalid_argument, "both"));
  const std::string token =
      films.query_page({}, {.page_size = 1, .order_by = {"year"}})->continuation;
  for (const std::vector<std::string>& other :
       {std::vector<std::string>{}, {"genre"}, {"year desc"}}) {
    BOOST_TEST(fails_with(films.query_page({}, {.continuation = token, .order_by = other}),
                          errc::invalid_continuation));
  }
}

BOOST_AUTO_TEST_CASE(too_many_matches_need_a_top_or_an_index) {
  constexpr int last = limits::sorted_entities_max;
  insert_numbered_rows(films, last + 1);
  const filter numbered = prop("PartitionKey") == "n";
  const auto first_page = [&](const filter& where, std::optional<std::uint64_t> top) {
    return films.query_page(where, {.top = top, .page_size = 2, .order_by = {"minus"}});
  };
  BOOST_TEST(fails_with(first_page(numbered, {}), errc::index_required, "an index on minus"));
  BOOST_TEST(first_page(numbered, 5)->entities.at(0)["n"] == last);
  BOOST_TEST(first_page(numbered && prop("n") > 0, {})->entities.at(0)["n"] == last);
  films.create_index("minus", {.on = {"minus"}}).value();
  BOOST_TEST(first_page(numbered, {})->entities.at(1)["n"] == last - 1);
}

BOOST_AUTO_TEST_CASE(the_planner_reads_a_narrow_range_or_prefix_of_an_index_in_key_order) {
  insert_numbered_rows(films, 5000);
  films.create_index("minus", {.on = {"minus"}}).value();
  films.create_index("genre", {.on = {"genre"}}).value();
  const filter narrow = prop("minus").between(-4002, -4000);
  BOOST_TEST(films.explain(narrow)->index == "minus");
  BOOST_TEST(ids(narrow, {}) == to_key(4000) + to_key(4001) + to_key(4002));
  BOOST_TEST(ids(narrow, {.top = 2, .descending = true}) == to_key(4002) + to_key(4001));
  BOOST_TEST(films.count(narrow).value() == 3U);

  const filter prefix = prop("genre").starts_with("dra");
  BOOST_TEST(films.explain(prefix)->index == "genre");
  BOOST_TEST(ids(prefix, {}) == "1356");
  BOOST_TEST(ids(prop("genre") > "a", {}) == "123456");

  const filter wide = prop("minus") <= 0;
  BOOST_TEST(films.explain(wide)->index.empty());
  BOOST_TEST(explains(wide, {}, "too many entities"));
  BOOST_TEST(films.count(wide).value() == 5000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
