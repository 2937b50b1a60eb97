// Callbacks hand their findings to the test's thread, since Boost.Test's macros are not
// thread-safe.

#include "api/open_store.hpp"

#include <unistd.h>

#include <future>
#include <memory>
#include <thread>

namespace tablecast::testing {
namespace {

template <class T>
result<T> through_callback(pending<T> started) {
  std::promise<result<T>> outcome;
  auto delivered = outcome.get_future();
  started.then([outcome = std::move(outcome)](result<T> given) mutable {
    outcome.set_value(std::move(given));
  });
  return delivered.get();
}

pending<int> count_up(async_table rows, int times) {
  entity counter("p", "counter", {{"n", 0}});
  counter.etag = (co_await rows.insert(counter)).value();
  for (int n = 1; n <= times; ++n) {
    counter["n"] = n;
    counter.etag = (co_await rows.replace(counter)).value();
  }
  co_return (co_await rows.get("p", "counter"))->get<int>("n").value();
}

pending<void> count_up_in_new_table(async_store tables, int times) {
  const table rows = (co_await tables.create_table("counters")).value();
  (co_await count_up(rows.async(), times)).value();
  co_return {};
}

pending<std::size_t> await_with_default_options(async_store tables) {
  const async_table rows = (co_await tables.ensure_table("films")).value().async();
  co_return (co_await rows.query_page())->entities.size();
}

pending<void> hold_while_writing(async_table rows, std::shared_ptr<int> held) {
  // A write can end before it is awaited, and the coroutine then goes on without suspending.
  for (const pid_t first = ::gettid(); ::gettid() == first;) {
    auto writing = rows.insert_or_replace({"p", std::to_string(*held)});
    (co_await std::move(writing)).value();
  }
  co_return {};
}

/// Each write starts from the callback of the one before, whatever its outcome.
void chain_writes(const async_table& rows, int& left) {
  rows.insert_or_replace({"p", "r"}).then([rows, &left](const result<etag>& /*outcome*/) {
    if (--left > 0) chain_writes(rows, left);
  });
}

pending<void> throw_after_a_write(async_table rows) {
  const entity row("p", "r");
  (co_await rows.insert(row)).value();
  throw std::out_of_range("the caller's own");
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(asynchronous, open_store)

BOOST_AUTO_TEST_CASE(results_and_errors_reach_a_callback) {
  const async_table rows = films.async();
  const etag version = through_callback(rows.insert({"p", "r"})).value();
  BOOST_TEST(through_callback(rows.get("p", "r"))->etag == version);
  BOOST_TEST(through_callback(rows.query_page())->entities.size() == 1U);
  BOOST_TEST(fails_with(through_callback(rows.insert({"p", "r"})), errc::already_exists));
  BOOST_TEST(fails_with(through_callback(rows.insert({"p", "/"})), errc::invalid_key));
  const auto mark = [](entity& row) { row["seen"] = true; };
  BOOST_TEST(through_callback(rows.update("p", "r", mark))->get<bool>("seen").value());
  BOOST_TEST(through_callback(rows.erase("p", "r")).error() == errc::ok);
  BOOST_TEST(through_callback(db.async().ensure_table("other"))->name() == "other");
}

BOOST_AUTO_TEST_CASE(a_callback_runs_on_another_thread_and_may_block_on_the_store) {
  std::promise<std::pair<std::thread::id, errc>> seen;
  films.async().count().then([&](const result<std::uint64_t>& /*count*/) {
    seen.set_value({std::this_thread::get_id(), films.insert({"p", "r"}).error().code()});
  });
  const auto [thread, code] = seen.get_future().get();
  db.close();  // Waits for the callback to let go of `seen`.
  BOOST_TEST(thread != std::this_thread::get_id());
  BOOST_TEST(code == errc::ok);
}

BOOST_AUTO_TEST_CASE(writes_in_flight_keep_their_order_even_if_nobody_waits) {
  for (int n = 0; n < 500; ++n) {
    std::ignore = films.async().insert_or_merge({"p", "r", {{"n", n}}});
  }
  films.merge({"p", "r"}).value();
  BOOST_TEST(films.get("p", "r")->get<int>("n").value() == 499);
}

BOOST_AUTO_TEST_CASE(updates_in_flight_lose_nothing) {
  films.insert({"p", "r", {{"n", 0}}}).value();
  const auto add_one = [](entity& row) { row["n"] = row["n"].as<int>() + 1; };
  std::vector<pending<entity>> updates;
  while (updates.size() < 20) updates.push_back(films.async().update("p", "r", add_one));
  for (auto& each : updates) each.wait().value();
  BOOST_TEST(films.get("p", "r")->get<int>("n").value() == 20);
}

BOOST_AUTO_TEST_CASE(a_result_is_taken_once) {
  pending<etag> started = films.async().insert({"p", "r"});
  BOOST_TEST(eventually([&] { return started.ready(); }));
  BOOST_TEST(started.wait().error() == errc::ok);
  BOOST_CHECK_THROW(started.wait().value(), std::logic_error);
}

BOOST_AUTO_TEST_CASE(coroutines_await_calls_and_each_other) {
  BOOST_TEST(*count_up(films.async(), 20).wait() == 20);
  BOOST_TEST(through_callback(count_up_in_new_table(db.async(), 3)).error() == errc::ok);
  BOOST_TEST(db.open_table("counters")->get("p", "counter")->get<int>("n").value() == 3);
}

BOOST_AUTO_TEST_CASE(a_coroutine_returns_our_exceptions_and_rethrows_others) {
  BOOST_CHECK_THROW(throw_after_a_write(films.async()).wait().value(), std::out_of_range);
  BOOST_TEST(fails_with(throw_after_a_write(films.async()).wait(), errc::already_exists));
}

BOOST_AUTO_TEST_CASE(any_exception_reaches_a_callback_as_an_error) {
  BOOST_TEST(fails_with(through_callback(throw_after_a_write(films.async())), errc::outcome_unknown,
                        "the caller's own"));
}

BOOST_AUTO_TEST_CASE(default_options_can_be_awaited) {
  BOOST_TEST(await_with_default_options(db.async()).wait().value() == 0U);
}

BOOST_AUTO_TEST_CASE(a_coroutine_lets_go_of_its_arguments_before_its_result_arrives) {
  std::promise<void> released;
  std::promise<bool> was_ready;
  std::optional<pending<void>> started;
  const auto on_release = [&](const int* held) {
    was_ready.set_value(started->ready());
    delete held;
  };
  // Keeps the coroutine from resuming before `started` is set.
  std::promise<void> is_blocking;
  films.async().count().then([&](const auto& /*count*/) {
    is_blocking.set_value();
    released.get_future().wait();
  });
  is_blocking.get_future().wait();
  started = hold_while_writing(films.async(), std::shared_ptr<int>(new int(1), on_release));
  released.set_value();
  BOOST_TEST(!was_ready.get_future().get());
  db.close();
}

BOOST_AUTO_TEST_CASE(a_long_chain_of_callbacks_outlasts_the_store) {
  int left = 100'000;
  chain_writes(films.async(), left);
  db.close();
  BOOST_TEST(left == 0);
  left = 100'000;
  chain_writes(films.async(), left);
  BOOST_TEST(left == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
