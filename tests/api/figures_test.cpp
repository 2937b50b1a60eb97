// What a store tells of itself: counts, latencies and its log.

#include "api/pooled_store.hpp"
#include "support/bulk_insert.hpp"

#include <mutex>

namespace tablecast::testing {

BOOST_FIXTURE_TEST_SUITE(figures, pooled_store)

BOOST_AUTO_TEST_CASE(a_tables_entities_and_operations_outlast_changes_of_its_ranges) {
  const table films = db.create_table("films", {.pool = "one"}).value();
  films.create_index("local", {.on = {"year"}, .local = true}).value();
  for (const char* genre : {"Crime", "Drama", "Western"})
    films.insert({genre, "a", {{"year", 1}}}).value();
  db.admin().split("films", "Drama").value();
  db.admin().move("films", "Drama", "two").value();
  films.get("Western", "a").value();

  const table_info shown = db.admin().status()->tables.at(0);
  BOOST_TEST(shown.entities == 3U);
  BOOST_TEST(shown.is_count_exact);
  BOOST_TEST(shown.usage.operations == 4U);
}

BOOST_AUTO_TEST_CASE(a_large_tables_entities_are_estimated) {
  std::vector<entity> rows;
  for (int i = 0; i < 8000; ++i)
    rows.push_back(
        {std::to_string(i / 100), std::to_string(i), {{"text", std::string(5000, 'x')}}});
  examples::bulk_insert(db.create_table("large", {.pool = "one"}).value(), rows);
  reopen();
  const table_info shown = db.admin().status()->tables.at(0);
  BOOST_TEST(!shown.is_count_exact);
  BOOST_TEST((shown.entities > 7200 && shown.entities < 8800), shown.entities);
}

BOOST_AUTO_TEST_CASE(calls_are_timed_and_their_failures_counted) {
  const table films = db.create_table("films", {.pool = "two"}).value();
  films.insert({"Crime", "Heat"}).value();
  BOOST_TEST(fails_with(films.insert({"Crime", "Heat"}), errc::already_exists));
  BOOST_TEST(fails_with(films.get("Crime", "Casino"), errc::not_found));

  const store_metrics metrics = db.admin().metrics().value();
  const call_metrics& writes = metrics.calls.at(0);
  BOOST_TEST(writes.kind == "write");
  BOOST_TEST(writes.calls == 2U);
  BOOST_TEST(writes.latencies.back().calls == 2U);
  BOOST_TEST(writes.total_time.count() > 0);
  BOOST_TEST(writes.failures.at(errc::already_exists) == 1U);
  BOOST_TEST(metrics.calls.at(1).failures.at(errc::not_found) == 1U);
  BOOST_TEST(metrics.problems.empty());
}

BOOST_AUTO_TEST_CASE(a_service_can_replace_the_log_sink) {
  std::mutex mutex;
  std::vector<std::string> lines;
  settings.log = [&](log_record record) {
    record.time = {};
    const std::lock_guard lock(mutex);
    if (record.event == "split") lines.push_back(to_json(record));
    throw std::runtime_error("a sink's failure is its own");
  };
  reopen();
  db.create_table("films").value();
  db.admin().split("films", "say \"cheese\"").value();
  opener.close();
  BOOST_REQUIRE(lines.size() == 1U);
  BOOST_TEST(
      lines[0].starts_with(
          R"({"time":"1970-01-01T00:00:00Z","level":"info","event":"split",)"
          R"("message":"split [start, end) at 'say \"cheese\"'","table":"films","reason":"by hand")"),
      lines[0]);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
