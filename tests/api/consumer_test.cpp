#include "api/open_store.hpp"

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// The consumer "counter" follows the films, and counts their changes in another table.
struct followed_films : open_store {
  followed_films() {
    films.enable_feed(1h).value();
    films.ensure_consumer("counter", {.lag_max = 24h}).value();
  }

  void write(std::string_view ids) const {
    for (const char id : ids) films.insert({"p", std::string(1, id)}).value();
  }

  change_page read(const char* consumer = "counter") const {
    return films.read_changes({.consumer = consumer}).value();
  }

  /// The RowKeys of the changes that the consumer has yet to pass.
  std::string unread(const char* consumer = "counter") const {
    std::string ids;
    for (const change_group& each : read(consumer).groups)
      ids += each.changes.at(0).after.value().row_key;
    return ids;
  }

  result<etag> advance(const std::string& token) const {
    return films.commit(transaction().advance(token));
  }

  result<etag> count_and_advance(const std::string& token, const filter& condition = {}) const {
    const patch count = patch().increment("n").create_if_absent().only_if(condition);
    return totals.commit(transaction().update("all", "", count).advance(token));
  }

  int counted() const { return totals.get("all", "")->get<int>("n").value(); }
  consumer_info info() const { return films.list_consumers()->at(0); }

  table totals = db.create_table("totals").value();
};

struct followed_on_two_pools : followed_films {
  followed_on_two_pools() { layout.add_pool({"second"}).value(); }

  const admin layout = db.admin();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(consumers, followed_films)

BOOST_AUTO_TEST_CASE(only_advancing_moves_a_consumer_and_its_position_is_stored) {
  write("abc");
  const change_page found = read();
  BOOST_TEST(unread() == "abc");
  advance(found.groups.at(0).token).value();
  BOOST_TEST(unread() == "bc");
  reopen();
  films.ensure_consumer("Counter", {.lag_max = 2h, .from_now = true}).value();
  BOOST_TEST(unread() == "bc");
  BOOST_TEST((info().name == "counter" && info().lag_max == 2h));

  advance(found.token).value();
  advance(found.groups.at(0).token).value();
  BOOST_TEST(unread().empty());
}

BOOST_AUTO_TEST_CASE(each_consumer_has_its_own_start_and_position) {
  write("a");
  films.ensure_consumer("early").value();
  films.ensure_consumer("late", {.from_now = true}).value();
  write("b");
  advance(read().token).value();
  BOOST_TEST(unread("early") == "ab");
  BOOST_TEST(unread("late") == "b");
  BOOST_TEST(films.list_consumers()->size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_consumer_can_stop_between_writes_that_shared_a_sync) {
  std::vector<pending<etag>> writes;
  const std::string ids = "abcdefghijklmnopqrstuvwxyz";
  for (const char id : ids) writes.push_back(films.async().insert({"p", std::string(1, id)}));
  for (pending<etag>& each : writes) each.wait().value();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    BOOST_TEST(unread() == ids.substr(i));
    count_and_advance(read().groups.at(0).token).value();
  }
  BOOST_TEST(counted() == 26);
}

BOOST_AUTO_TEST_CASE(a_write_and_its_advance_happen_together_and_once) {
  write("ab");
  const change_page found = read();
  const std::string& first = found.groups.at(0).token;
  BOOST_TEST(fails_with(count_and_advance(first, prop("n") > 0), errc::condition_failed));
  BOOST_TEST(unread() == "ab");
  count_and_advance(first).value();
  BOOST_TEST(unread() == "b");
  BOOST_TEST(fails_with(count_and_advance(first), errc::condition_failed));
  count_and_advance(found.token).value();
  reopen();
  totals = db.open_table("totals").value();
  BOOST_TEST(fails_with(count_and_advance(first), errc::condition_failed));
  BOOST_TEST(counted() == 2);
}

BOOST_FIXTURE_TEST_CASE(a_page_is_refused_once_an_earlier_read_has_covered_part_of_it,
                        followed_on_two_pools) {
  for (const char* pool : {"default", "second"}) {
    films.insert({pool, "a"}).value();
    const change_page shorter = read();
    films.insert({pool, "b"}).value();
    const change_page longer = read();
    count_and_advance(shorter.token).value();  // As if its commit had come late.
    layout.move("totals", "", pool).value();
    for (const std::string& token : {longer.token, longer.groups.at(1).token})
      BOOST_TEST(fails_with(count_and_advance(token), errc::condition_failed, "read again"));
    BOOST_TEST(unread() == "b");
    count_and_advance(read().token).value();
  }
  BOOST_TEST(counted() == 4);
}

BOOST_FIXTURE_TEST_CASE(the_write_may_be_on_another_pool_than_the_feed, followed_on_two_pools) {
  write("abc");
  const change_page found = read();
  for (std::size_t i = 0; i < 3; ++i) {
    layout.move("totals", "", i == 1 ? "default" : "second").value();
    count_and_advance(found.groups.at(i).token).value();
    BOOST_TEST(unread() == std::string("bc").substr(i));
  }
}

BOOST_FIXTURE_TEST_CASE(a_repeat_is_refused_after_its_partition_has_moved, followed_on_two_pools) {
  write("a");
  const std::string token = read().token;
  count_and_advance(token).value();
  layout.move("totals", "", "second").value();
  BOOST_TEST(fails_with(count_and_advance(token), errc::condition_failed));
  BOOST_TEST(counted() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_position_outlives_the_pool_that_stored_it, followed_on_two_pools) {
  layout.move("totals", "", "second").value();
  write("ab");
  const std::string token = read().groups.at(0).token;
  count_and_advance(token).value();
  layout.drain_pool("second").value();
  layout.remove_pool("second").value();
  BOOST_TEST(unread() == "b");
  BOOST_TEST(fails_with(count_and_advance(token), errc::condition_failed));
}

BOOST_AUTO_TEST_CASE(the_log_is_held_past_the_retention_up_to_the_lag_allowed) {
  const manual_clock time;
  reopen({.upkeep = {.interval = 10ms}, .clock = time});
  // The log is trimmed four times in each retention, by real time.
  films.enable_feed(40ms).value();
  const std::string start = films.read_changes()->token;
  write("a");
  advance(read().token).value();
  BOOST_TEST(info().lag.count() == 0);
  write("b");

  time.advance(3h);
  BOOST_TEST(
      eventually([&] { return films.read_changes({start}).error() == errc::changes_expired; }));
  BOOST_TEST(unread() == "b");
  BOOST_TEST(std::chrono::round<std::chrono::hours>(info().lag).count() == 3);
  BOOST_TEST(!info().has_expired);

  time.advance(22h);
  BOOST_TEST(eventually([&] { return info().has_expired; }));
  BOOST_TEST(fails_with(films.read_changes({.consumer = "counter"}), errc::changes_expired));
  films.drop_consumer("counter").value();
  films.ensure_consumer("counter").value();
  write("c");
  BOOST_TEST(unread() == "c");
}

BOOST_AUTO_TEST_CASE(a_token_moves_only_the_consumer_that_it_was_read_for) {
  write("a");
  BOOST_TEST(
      fails_with(advance(films.read_changes()->token), errc::invalid_continuation, "consumer"));
  BOOST_TEST(fails_with(advance("nonsense"), errc::invalid_continuation));
  const std::string token = read().token;
  films.drop_consumer("counter").value();
  BOOST_TEST(fails_with(films.drop_consumer("counter"), errc::not_found));
  BOOST_TEST(fails_with(films.read_changes({.consumer = "counter"}), errc::not_found));
  films.ensure_consumer("counter").value();
  BOOST_TEST(fails_with(count_and_advance(token), errc::not_found, "dropped"));
  BOOST_TEST(unread() == "a");
  BOOST_TEST(totals.count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(consumers_need_a_feed_and_go_with_it) {
  BOOST_TEST(fails_with(films.ensure_consumer("a b"), errc::invalid_argument));
  BOOST_TEST(fails_with(films.ensure_consumer("a", {.lag_max = -1s}), errc::invalid_argument));
  films.disable_feed().value();
  BOOST_TEST(fails_with(films.ensure_consumer("a"), errc::invalid_argument, "no change feed"));
  films.enable_feed().value();
  BOOST_TEST(films.list_consumers()->empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
