#include "api/open_store.hpp"

#include <algorithm>
#include <cctype>
#include <ranges>

namespace tablecast::testing {
namespace {

using sizes = std::vector<std::size_t>;

static_assert(std::ranges::input_range<query_range<entity>>);

/// Rows "1000", "1001" and so on, each with its number from 0 as "n".
void fill(const table& rows, const std::string& partition, int count, property_map more = {}) {
  for (int start = 0; start < count; start += 50) {
    transaction group;
    for (int n = start; n < std::min(start + 50, count); ++n) {
      more["n"] = n;
      group.insert({partition, std::to_string(1000 + n), more});
    }
    rows.commit(group).value();
  }
}

sizes page_sizes(const table& rows, const filter& where, query_options options = {}) {
  sizes found;
  for (bool more = true; more; more = !options.continuation.empty()) {
    const page<entity> next = rows.query_page(where, options).value();
    found.push_back(next.entities.size());
    options.continuation = next.continuation;
  }
  return found;
}

std::string keys_of(query_range<entity> found) {
  std::string keys;
  for (const entity& row : found) keys += row.partition_key + row.row_key + ' ';
  return keys;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(queries, open_store)

BOOST_AUTO_TEST_CASE(entities_come_in_key_order_across_ranges) {
  const table split = db.create_table("split", {.split_points = {"a", "b", "c"}}).value();
  for (const char* partition : {"\U0001F600", "a", "\uffff", "B"}) {
    split.commit(transaction().insert({partition, "9"}).insert({partition, "10"})).value();
  }
  BOOST_TEST(keys_of(split.query(prop("RowKey") == "9")) == "B9 a9 \uffff9 \U0001F6009 ");
  BOOST_TEST(keys_of(split.query(prop("PartitionKey") < "b", {.top = 3, .descending = true})) ==
             "a9 a10 B9 ");
}

BOOST_AUTO_TEST_CASE(select_keeps_the_keys_and_the_etag) {
  entity expected("p", "r", {{"b", 2}});
  expected.etag = films.insert({"p", "r", {{"a", 1}, {"b", 2}}}).value();
  BOOST_TEST(films.query_page(prop("a") == 1, {.select = {"b", "absent"}})->entities.at(0) ==
             expected);
  expected.properties.clear();
  BOOST_TEST(films.query_page({}, {.select = {"RowKey"}})->entities.at(0) == expected);
}

BOOST_AUTO_TEST_CASE(a_page_is_bounded_in_entities_and_top_spans_pages) {
  fill(films, "p", 1001);
  BOOST_TEST(page_sizes(films, {}) == (sizes{1000, 1}));
  BOOST_TEST(page_sizes(films, {}, {.top = 7, .page_size = 3}) == (sizes{3, 3, 1}));
  BOOST_TEST(page_sizes(films, {}, {.top = 0}) == sizes{0});
  BOOST_TEST(*films.count() == 1001U);
}

BOOST_AUTO_TEST_CASE(a_page_is_bounded_in_the_bytes_that_it_returns) {
  fill(films, "p", 100, {{"bulk", binary(65'536)}});
  BOOST_TEST(page_sizes(films, {}) == (sizes{64, 36}));
  BOOST_TEST(page_sizes(films, {}, {.select = {"n"}}) == sizes{100});
}

BOOST_AUTO_TEST_CASE(a_page_is_bounded_in_work_and_a_loop_reads_past_empty_ones) {
  fill(films, "p", 1000);
  reopen({.page_work = 100});
  const sizes found = page_sizes(films, prop("n") == 999);
  BOOST_TEST(found.size() >= 9U);
  BOOST_TEST(found.front() == 0U);
  BOOST_TEST(keys_of(films.query(prop("n") == 999)) == "p1999 ");

  // A seek reads nothing outside its bounds.
  const filter last_rows = prop("PartitionKey") == "p" && prop("RowKey") >= "1990";
  BOOST_TEST(page_sizes(films, last_rows) == sizes{10});
}

BOOST_AUTO_TEST_CASE(a_token_survives_a_restart_and_the_loss_of_its_row) {
  fill(films, "p", 5);
  query_options options{.top = 3, .page_size = 2};
  options.continuation = films.query_page({}, options)->continuation;
  BOOST_TEST(std::ranges::all_of(options.continuation, [](char c) { return std::isalnum(c); }));
  reopen();
  BOOST_TEST(keys_of(films.query({}, options)) == "p1002 ");
  films.erase("p", "1002").value();
  BOOST_TEST(keys_of(films.query({}, options)) == "p1003 ");
}

BOOST_AUTO_TEST_CASE(a_token_holds_the_longest_keys_and_any_operand) {
  std::string longest;
  for (int i = 0; i < 1024; ++i) longest += "€";
  films.insert({"a", "r"}).value();
  films.commit(transaction().insert({longest, "r"}).insert({longest, longest})).value();
  BOOST_TEST(page_sizes(films, {}, {.page_size = 1}) == (sizes{1, 1, 1}));

  // A page that runs out of work between two seeks stops at the bound of the second.
  reopen({.page_work = 1});
  const table split = db.create_table("split", {.split_points = {"b", "c", "d"}}).value();
  for (const char* partition : {"a", "b", "z"}) split.insert({partition, ""}).value();
  const filter where =
      prop("PartitionKey") < "c" || prop("PartitionKey") > std::string(20'000, 'y');
  BOOST_TEST(keys_of(split.query(where, {.page_size = 1})) == "a b z ");
}

BOOST_AUTO_TEST_CASE(a_damaged_or_foreign_token_is_refused) {
  fill(films, "p", 2);
  const std::string token = films.query_page({}, {.page_size = 1})->continuation;
  const auto resume = [&](const std::string& from) {
    return films.query_page({}, {.continuation = from});
  };
  for (std::size_t at = 0; at < token.size(); ++at) {
    std::string damaged = token;
    damaged[at] = damaged[at] == '0' ? '1' : '0';
    BOOST_TEST(fails_with(resume(damaged), errc::invalid_continuation));
    BOOST_TEST(fails_with(resume(token.substr(0, at) + "z"), errc::invalid_continuation));
  }
  BOOST_TEST(fails_with(resume("00"), errc::invalid_continuation));
  BOOST_TEST(fails_with(films.query_page({}, {.descending = true, .continuation = token}),
                        errc::invalid_continuation, "direction"));
  db.drop_table("films").value();
  db.create_table("films").value();
  BOOST_TEST(fails_with(resume(token), errc::invalid_continuation, "dropped"));
}

BOOST_AUTO_TEST_CASE(an_error_in_mid_query_cannot_pass_for_the_end) {
  fill(films, "p", 3);
  auto rows = films.query({}, {.page_size = 1});
  auto position = rows.begin();
  db.drop_table("films").value();
  BOOST_CHECK_THROW(++position, exception);
  BOOST_TEST(fails_with(rows.collect(), errc::table_not_found));
}

BOOST_AUTO_TEST_CASE(an_illegal_filter_fails_every_call_that_takes_one) {
  const filter bad = prop("no such name") == 1;
  BOOST_TEST(fails_with(films.query(bad).collect(), errc::invalid_filter, "no such name"));
  BOOST_TEST(fails_with(films.count(bad), errc::invalid_filter, "no such name"));
  BOOST_TEST(fails_with(films.explain(bad), errc::invalid_filter, "no such name"));
}

BOOST_AUTO_TEST_CASE(explain_shows_the_seeks_and_the_ranges) {
  const table split = db.create_table("split", {.split_points = {"g", "n", "t"}}).value();
  const auto key = prop("PartitionKey");
  BOOST_TEST(to_string(*split.explain(key == "a" || (key >= "h" && key < "n"))) ==
             "access: partition range\n"
             "seek:   PartitionKey 'a'\n"
             "seek:   PartitionKey from 'h' before 'n'\n"
             "filter: PartitionKey eq 'a' or (PartitionKey ge 'h' and PartitionKey lt 'n')\n"
             "ranges: 2 of 4\n");
  BOOST_TEST(split.explain(prop("year") > 1990)->ranges_read == 4U);
  BOOST_TEST(split.explain(key == "a" && key == "b")->ranges_read == 0U);
}

BOOST_AUTO_TEST_CASE(large_entities_in_many_shards_are_not_read_again_and_again) {
  reopen({.page_work = 20'000});
  const table wide = db.create_table("wide", {.sharding = sharding::hash, .shards = 512}).value();
  const std::string text(10'000, 'x');
  for (int i = 0; i < 300; ++i) {
    std::ignore = wide.async().insert({std::to_string(i), "r", {{"text", text}}});
  }
  BOOST_REQUIRE(eventually([&] { return wide.count().value() == 300; }));
  BOOST_TEST(wide.query_page()->entities.size() == 300U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
