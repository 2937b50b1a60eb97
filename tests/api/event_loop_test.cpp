// Asio's coroutines, the asynchronous query loop, and stop tokens.

#include <tablecast/asio.hpp>

#include "api/open_store.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <thread>

namespace tablecast::testing {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

/// Yields how often it has resumed on another thread than the first.
asio::awaitable<int> write_and_read(async_table rows) {
  const pid_t first = ::gettid();
  int strays = 0;
  for (int n = 0; n < 20; ++n) {
    const entity row("p", std::to_string(n));
    const etag version = (co_await rows.insert(row)).value();
    strays += ::gettid() == first ? 0 : 1;
    const result<entity> found = co_await rows.get("p", row.row_key);
    strays += ::gettid() == first && found->etag == version ? 0 : 1;
  }
  co_return strays;
}

/// It deletes the whole partition after the first page, which the loop must not see.
asio::awaitable<std::size_t> count_while_erasing(async_table rows, query_options paging) {
  std::size_t seen = 0;
  for (auto loop = rows.query(filter(), paging); !loop.done();) {
    seen += (co_await loop.next_page()).value().size();
    (co_await rows.erase_partition("p")).value();
  }
  co_return seen;
}

template <class T>
T run_to_end(asio::awaitable<T> work) {
  asio::io_context loop;
  auto outcome = asio::co_spawn(loop, std::move(work), asio::use_future);
  loop.run();
  return outcome.get();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(event_loops, open_store)

BOOST_AUTO_TEST_CASE(an_asio_coroutine_resumes_on_its_own_executor) {
  BOOST_TEST(run_to_end(write_and_read(films.async())) == 0);
}

BOOST_AUTO_TEST_CASE(an_asynchronous_loop_reads_one_moment) {
  for (int n = 0; n < 7; ++n) films.insert({"p", std::to_string(n)}).value();
  BOOST_TEST(run_to_end(count_while_erasing(films.async(), {.page_size = 2})) == 7U);
  BOOST_TEST(films.count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(waits_for_the_feed_hold_up_neither_their_caller_nor_queries) {
  films.enable_feed().value();
  const feed_query next{.token = films.read_changes()->token, .wait = 1h};
  std::vector<pending<change_page>> waits;
  while (waits.size() < 300) waits.push_back(films.async().read_changes(next, 1h));
  BOOST_TEST(films.async().count().wait().value() == 0U);
  films.insert({"p", "r"}).value();
  for (auto& each : waits) BOOST_TEST(each.wait()->groups.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_stop_token_ends_a_wait) {
  films.enable_feed().value();
  std::stop_source source;
  auto waiting = films.async().read_changes({.wait = 1h}, source.get_token());
  errc blocked = errc::ok;
  std::jthread reader([&](const std::stop_token& stop) {
    blocked = films.read_changes({.wait = 1h}, {1h, stop}).error().code();
  });
  films.count().value();
  BOOST_TEST(!waiting.ready());
  source.request_stop();
  BOOST_TEST(fails_with(waiting.wait(), errc::cancelled));
  reader = {};
  BOOST_TEST(blocked == errc::cancelled);
}

BOOST_AUTO_TEST_CASE(one_stop_token_cancels_many_waits_and_none_says_closed) {
  films.enable_feed().value();
  std::stop_source source;
  std::vector<pending<change_page>> waits;
  while (waits.size() < 1000)
    waits.push_back(films.async().read_changes({.wait = 1h}, source.get_token()));
  films.async().count().wait().value();
  source.request_stop();
  for (auto& each : waits) BOOST_REQUIRE(fails_with(each.wait(), errc::cancelled));
}

BOOST_AUTO_TEST_CASE(thousands_of_writes_can_wait_for_the_same_few_shards) {
  const table books = db.create_table("books", {sharding::lookup, shard_key_rule::last(1)}).value();
  std::vector<pending<etag>> writes;
  while (writes.size() < 12'000)
    writes.push_back(books.async().insert({std::to_string(writes.size()), ""}));
  for (auto& each : writes) BOOST_REQUIRE(each.wait().error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_call_that_is_stopped_before_it_starts_changes_nothing) {
  std::stop_source source;
  source.request_stop();
  const std::stop_token stop = source.get_token();
  BOOST_TEST(fails_with(films.insert({"p", "r"}, stop), errc::cancelled));
  BOOST_TEST(fails_with(films.update("p", "r", [](entity&) {}, stop), errc::cancelled));
  BOOST_TEST(fails_with(films.query({}, {}, stop).collect(), errc::cancelled));
  BOOST_TEST(fails_with(db.async().ensure_table("other", {}, stop).wait(), errc::cancelled));
  BOOST_TEST(films.count().value() == 0U);
  BOOST_TEST(db.list_tables()->size() == 1U);
}

BOOST_AUTO_TEST_CASE(asios_cancellation_ends_a_wait) {
  films.enable_feed().value();
  asio::io_context loop;
  asio::cancellation_signal cancel;
  errc outcome = errc::ok;
  const auto note = [&](const result<change_page>& found) { outcome = found.error().code(); };
  films.async().read_changes({.wait = 1h}, 1h)(
      asio::bind_executor(loop, asio::bind_cancellation_slot(cancel.slot(), note)));
  cancel.emit(asio::cancellation_type::terminal);
  loop.run();
  BOOST_TEST(outcome == errc::cancelled);
}

BOOST_AUTO_TEST_CASE(cancelling_a_rewrite_ends_its_work_too) {
  for (int n = 0; n < 100; ++n) films.insert({"p", std::to_string(n)}).value();
  auto slow = films.async().rewrite({}, patch().set("seen", true), {.rate = 1});
  BOOST_REQUIRE(eventually([&] { return films.count(prop("seen").exists()).value() > 0; }));
  slow.canceller()();
  BOOST_TEST(fails_with(slow.wait(), errc::outcome_unknown, "a stop was requested"));
  BOOST_TEST(films.count(prop("seen").exists()).value() < 100U);
}

BOOST_AUTO_TEST_CASE(an_update_can_wait_for_another_that_is_behind_it_in_line) {
  films.insert({"p", "r", {{"n", 0}}}).value();
  const auto add_one = [](entity& row) { row["n"] = row["n"].as<int>() + 1; };
  int tries = 0;
  // The first inner update makes the outer one start a line, which the second then joins.
  const auto add_three = [&](entity& row) {
    if (++tries <= 2) films.update("p", "r", add_one).value();
    add_one(row);
  };
  BOOST_TEST(films.update("p", "r", add_three)->get<int>("n").value() == 3);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
