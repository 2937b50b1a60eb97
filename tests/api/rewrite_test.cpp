#include "api/numbered_rows.hpp"
#include "api/open_store.hpp"

#include <future>

namespace migration {

struct reading {
  std::string partition_key, row_key;
  int n = 0;
  std::vector<int> history;
};
BOOST_DESCRIBE_STRUCT(reading, (), (partition_key, row_key, n, history))

}  // namespace migration

namespace tablecast::testing {
namespace {

void mark_as_rewritten(entity& row) { row["marks"] = row.get<int>("marks").value_or(0) + 1; }

struct numbered_films : open_store {
  numbered_films() { insert_numbered_rows(films, 250); }

  std::uint64_t count(const filter& where) const { return films.count(where).value(); }

  int first_in(const char* index) const {
    return films.query_page({}, {.page_size = 1, .index = index})
        ->entities.at(0)
        .get<int>("n")
        .value();
  }

  /// Enough entities that a build takes a while.
  void grow() const {
    films.erase_partition("n").value();
    insert_numbered_rows(films, 5000);
  }

  const filter marked_once = prop("marks") == 1;
  const patch add_mark = patch().increment("marks");
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rewrites, numbered_films)

BOOST_AUTO_TEST_CASE(a_function_or_a_patch_changes_each_match_once) {
  BOOST_TEST(films.rewrite(prop("n") < 120, mark_as_rewritten).value() == 120U);
  const patch rest = patch(add_mark).rename("minus", "negated").only_if(prop("n") < 240);
  BOOST_TEST(films.rewrite(prop("n") >= 120, rest).value() == 120U);
  BOOST_TEST(count(marked_once) == 240U);
  BOOST_TEST(count(prop("negated") < 0 && !prop("minus").exists()) == 120U);
  BOOST_TEST(films.rewrite({}, [](entity& /*row*/) {}).value() == 0U);
}

BOOST_AUTO_TEST_CASE(a_struct_keeps_the_properties_that_it_does_not_know) {
  using migration::reading;
  const auto remember = [](reading& each) { each.history.push_back(each.n); };
  BOOST_TEST(films.rewrite<reading>(prop(&reading::n) >= 248, remember).value() == 2U);
  BOOST_TEST(count(prop("history").has(249) && prop("minus") == -249) == 1U);
}

BOOST_AUTO_TEST_CASE(an_entity_that_is_written_meanwhile_is_read_again) {
  bool has_interfered = false;
  const auto interfere = [&](entity& row) {
    if (!std::exchange(has_interfered, true)) {
      films.update("n", 1, patch().set("kept", true)).value();
      films.update("n", 2, patch().set("n", 1000)).value();
      films.erase("n", 3).value();
    }
    mark_as_rewritten(row);
  };
  BOOST_TEST(films.rewrite(prop("n") < 10, interfere).value() == 8U);
  BOOST_TEST(count(marked_once) == 8U);
  BOOST_TEST(count(marked_once && prop("kept") == true) == 1U);
  BOOST_TEST(count({}) == 249U);
}

BOOST_AUTO_TEST_CASE(no_write_of_another_thread_is_lost) {
  auto rewriting = std::async(std::launch::async, [&] {
    return films.rewrite({}, mark_as_rewritten).value() + films.rewrite({}, add_mark).value();
  });
  auto random = seeded_random();
  std::int64_t hits = 0;
  do {
    films.update("n", random() % 250, patch().increment("hits")).value();
    ++hits;
  } while (rewriting.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  BOOST_TEST(rewriting.get() == 500U);
  BOOST_TEST(count(prop("marks") == 2) == 250U);
  for (const entity& each : films.query()) hits -= each.get<std::int64_t>("hits").value_or(0);
  BOOST_TEST(hits == 0);
}

BOOST_AUTO_TEST_CASE(a_rate_makes_batches_of_a_tenth_of_a_second) {
  std::vector<std::uint64_t> reported;
  const auto note = [&](const rewrite_progress& now) { reported.push_back(now.rewritten); };
  films.rewrite({}, add_mark, {.rate = 1000, .on_progress = note}).value();
  BOOST_TEST(reported == (std::vector<std::uint64_t>{100, 200, 250}));
  reported.clear();
  films.rewrite({}, add_mark, {.rate = 0, .on_progress = note}).value();
  BOOST_TEST(reported == std::vector<std::uint64_t>{250});
}

BOOST_AUTO_TEST_CASE(a_rewrite_that_failed_goes_on_from_its_last_report) {
  rewrite_options settings{.rate = 1000};
  std::string reached;
  settings.on_progress = [&](const rewrite_progress& now) { reached = now.continuation; };
  const auto fail_late = [](entity& row) -> result<void> {
    if (row["n"] == 150) return error(errc::invalid_argument, "an odd row");
    mark_as_rewritten(row);
    return {};
  };
  BOOST_TEST(fails_with(films.rewrite(prop("n") >= 150, fail_late), errc::invalid_argument, "odd"));
  BOOST_TEST(fails_with(films.rewrite({}, fail_late, settings), errc::outcome_unknown, "odd"));
  reopen();
  settings.continuation = reached;
  BOOST_TEST(films.rewrite({}, mark_as_rewritten, settings).value() == 150U);
  BOOST_TEST(count(marked_once) == 250U);
  BOOST_TEST(reached.empty());
}

BOOST_AUTO_TEST_CASE(a_rewrite_runs_asynchronously) {
  auto by_function = films.async().rewrite(prop("n") < 150, mark_as_rewritten, {.rate = 1000});
  auto by_patch = films.async().rewrite(prop("n") >= 150, add_mark);
  BOOST_TEST(by_function.wait().value() == 150U);
  BOOST_TEST(by_patch.wait().value() == 100U);
  BOOST_TEST(count(marked_once) == 250U);
}

BOOST_AUTO_TEST_CASE(a_rewrite_cannot_change_keys_or_apply_a_wrong_patch) {
  BOOST_TEST(fails_with(films.rewrite({}, [](entity& row) { row.row_key += "x"; }),
                        errc::invalid_argument));
  BOOST_TEST(fails_with(films.rewrite({}, patch().append("n", 1)), errc::type_mismatch));
}

BOOST_AUTO_TEST_CASE(an_index_serves_reads_while_it_is_replaced) {
  grow();
  films.replace_index("order", {.on = {"n"}}).value();
  const std::string token = films.query_page({}, {.page_size = 1, .index = "order"})->continuation;
  auto replacing = films.async().replace_index("order", {.on = {"minus"}});
  bool is_new = false;
  do {
    films.update("n", 7, add_mark).value();
    const int first = first_in("order");
    BOOST_REQUIRE((first == 4999 || (first == 0 && !is_new)));
    is_new = first == 4999;
  } while (!replacing.ready());
  replacing.wait().value();

  BOOST_TEST(first_in("order") == 4999);
  BOOST_TEST(fails_with(films.query_page({}, {.continuation = token, .index = "order"}),
                        errc::invalid_continuation));
  reopen();
  films.ensure_index("order", {.on = {"minus"}}).value();
  BOOST_TEST(films.list_indexes()->size() == 1U);
  BOOST_TEST(films.verify_index("order")->faults == 0U);
  BOOST_TEST(db.admin().ranges("films.order").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_replacement_goes_on_after_a_reopening) {
  grow();
  films.create_index("order", {.on = {"n"}}).value();
  auto replacing = films.async().replace_index("order", {.on = {"minus"}});
  // No pause between the polls, in which the build could end.
  for (bool is_declared = false; !is_declared && !replacing.ready();)
    is_declared = films.list_indexes()->size() == 2;
  reopen();
  BOOST_TEST(eventually([&] { return first_in("order") == 4999; }));
  BOOST_TEST(films.list_indexes()->size() == 1U);
  BOOST_TEST(films.verify_index("order")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(the_old_unique_index_stays_if_the_entities_violate_the_new_one) {
  const auto unique_on = [](const char* name) {
    return index_options{.on = {name}, .local = true, .unique = true};
  };
  films.create_index("key", unique_on("n")).value();
  films.insert({"n", "twin", {{"minus", -1}}}).value();
  BOOST_TEST(fails_with(films.replace_index("key", unique_on("minus")), errc::unique_violation));
  BOOST_TEST(fails_with(films.replace_index("new", unique_on("minus")), errc::unique_violation));
  BOOST_TEST(films.list_indexes()->size() == 1U);
  BOOST_TEST(fails_with(films.insert({"n", "x", {{"n", 1}}}), errc::unique_violation));

  films.erase("n", "twin").value();
  films.replace_index("key", unique_on("minus")).value();
  BOOST_TEST(films.insert({"n", "x", {{"n", 1}}}).error() == errc::ok);
  BOOST_TEST(fails_with(films.insert({"n", "y", {{"minus", -1}}}), errc::unique_violation));
  BOOST_TEST(films.verify_index("key")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(a_view_serves_reads_while_it_is_replaced_but_not_by_an_index) {
  films.create_view("all", {.sum = {"n"}}).value();
  auto replacing = films.async().replace_view("all", {.sum = {"minus"}, .max = {"n"}});
  do {
    BOOST_REQUIRE(films.view_page("all")->entities.at(0).count == 250U);
  } while (!replacing.ready());
  replacing.wait().value();
  const view_row all = films.view_page("all")->entities.at(0);
  BOOST_TEST(all.totals.at("minus").sum == -31'125);
  BOOST_TEST(all.max.at("n") == 249);
  BOOST_TEST(fails_with(films.replace_index("all", {.on = {"n"}}), errc::invalid_argument, "drop"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
