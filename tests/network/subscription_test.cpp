// A table's changes, pushed to a CAF actor under credit.

#include "network/caf_application.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/io/publish.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// A fixture: a subscriber to the feed of "rows".
struct followed_store : served_store {
  followed_store() { rows.enable_feed().value(); }

  void add_row(const std::string& key) const { rows.insert({"p", key}).value(); }

  /// It has read all that was written before.
  feed_query from_here() const { return {.token = rows.read_changes({.from_now = true})->token}; }

  subscription_actor follow(const store_actor& source, feed_query start, std::uint64_t pages) {
    start.wait = 100ms;
    const subscription_actor made = subscribe(system, source, "rows", std::move(start), self);
    self->send(made, messages::credit{pages});
    return made;
  }

  template <class Message>
  Message next() {
    std::optional<Message> found;
    self->receive([&](Message& given) { found = std::move(given); }, caf::after(30s) >> [] {});
    BOOST_REQUIRE(found);
    return *found;
  }

  /// The row of the next page's first change.
  std::string next_row() {
    return next<messages::changes>().page.groups.at(0).changes.at(0).after.value().row_key;
  }

  void check_is_silent() const {
    self->receive([](const messages::changes&) { BOOST_ERROR("a page came without credit"); },
                  caf::after(300ms) >> [] {});
  }

  network_config config;
  caf::actor_system system{config};
  caf::scoped_actor self{system};
  store_actor hosted = spawn_store_actor(system, db).value();
};

/// Refuses the first reads with these errors, and passes on the rest.
caf::behavior faltering(caf::event_based_actor* self, const store_actor& next,
                        std::vector<errc> refusals) {
  return {[=](const messages::read_changes& asked) mutable {
    caf::response_promise answer = self->make_response_promise();
    if (refusals.empty()) return void(answer.delegate(next, asked));
    answer.deliver(messages::reply<messages::read_changes>(error(refusals.back(), "staged")));
    refusals.pop_back();
  }};
}

subscriber_actor::behavior_type passing_on(subscriber_actor::pointer self, const caf::actor& to) {
  return {[=](const messages::changes& sent) { caf::anon_send(to, sent); },
          [=](const messages::subscription_ended& /*last*/) { self->quit(); }};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(subscriptions, followed_store)

BOOST_AUTO_TEST_CASE(each_page_takes_one_credit_and_its_token_resumes) {
  for (const char* key : {"a", "b", "c", "d"}) add_row(key);
  const subscription_actor first = follow(hosted, {.page_size = 1}, 0);
  check_is_silent();
  self->send(first, messages::credit{2});
  BOOST_TEST(next_row() == "a");
  const std::string after_b = next<messages::changes>().page.token;
  check_is_silent();
  self->send_exit(first, caf::exit_reason::user_shutdown);

  const subscription_actor second = follow(hosted, {.token = after_b, .page_size = 1}, UINT64_MAX);
  self->send(second, messages::credit{1});
  BOOST_TEST(next_row() == "c");
  BOOST_TEST(next_row() == "d");
  check_is_silent();
  add_row("e");
  BOOST_TEST(next_row() == "e");
}

BOOST_AUTO_TEST_CASE(from_now_skips_what_was_written_before) {
  add_row("old");
  const subscription_actor feed = follow(hosted, {.from_now = true}, 1);
  std::string row;
  BOOST_TEST(eventually([&] {
    rows.insert_or_replace({"p", "new"}).value();
    return self->has_next_message() && !(row = next_row()).empty();
  }));
  BOOST_TEST(row == "new");
}

BOOST_AUTO_TEST_CASE(a_consumer_goes_on_from_where_it_was_advanced_to) {
  rows.ensure_consumer("mailer").value();
  for (const char* key : {"a", "b"}) add_row(key);
  const subscription_actor first = follow(hosted, {.page_size = 1, .consumer = "mailer"}, 1);
  rows.commit(transaction().advance(next<messages::changes>().page.token)).value();
  const subscription_actor second = follow(hosted, {.consumer = "mailer"}, 1);
  BOOST_TEST(next_row() == "b");
}

BOOST_AUTO_TEST_CASE(at_a_listener_it_ends_with_the_connection_and_says_where_to_resume) {
  const listener served = listen();
  const auto remote = caf::actor_cast<store_actor>(untyped_actor_at(system, served));
  const subscription_actor first = follow(remote, from_here(), 1);
  add_row("a");
  BOOST_TEST(next_row() == "a");
  add_row("b");
  check_is_silent();
  served.close();
  const auto last = next<messages::subscription_ended>();
  BOOST_TEST(fails_with(last.reason, errc::unavailable, "has gone"));

  const subscription_actor second = follow(hosted, {.token = last.token}, 1);
  BOOST_TEST(next_row() == "b");
}

BOOST_AUTO_TEST_CASE(on_a_connected_store_it_outlasts_a_restart_of_the_listener) {
  const listener first = listen();
  const std::string address = "127.0.0.1:" + std::to_string(first.port());
  const store connected = store::connect(first.address()).value();
  const subscription_actor feed = follow(*spawn_store_actor(system, connected), from_here(), 2);
  add_row("a");
  BOOST_TEST(next_row() == "a");
  first.close();
  add_row("b");
  check_is_silent();
  const listener second = db.listen({.address = address}).value();
  BOOST_TEST(next_row() == "b");
}

BOOST_AUTO_TEST_CASE(it_rides_out_transient_errors_and_ends_on_a_lasting_one) {
  const auto refusing = [&](std::vector<errc> codes) {
    return caf::actor_cast<store_actor>(system.spawn(faltering, hosted, std::move(codes)));
  };
  add_row("a");
  const subscription_actor patient =
      follow(refusing({errc::busy, errc::timed_out, errc::unavailable}), {}, 1);
  BOOST_TEST(next_row() == "a");

  const subscription_actor late = follow(refusing({errc::changes_expired}), {.token = "old"}, 0);
  const auto last = next<messages::subscription_ended>();
  BOOST_TEST(fails_with(last.reason, errc::changes_expired));
  BOOST_TEST(last.table + " " + last.token == "rows old");
}

BOOST_AUTO_TEST_CASE(it_ends_when_the_table_is_dropped) {
  const subscription_actor feed = follow(hosted, from_here(), 1);
  self->monitor(feed);
  check_is_silent();
  db.drop_table("rows").value();
  BOOST_TEST(fails_with(next<messages::subscription_ended>().reason, errc::table_not_found));
  BOOST_TEST((next<caf::down_msg>().source == feed.address()));
}

BOOST_AUTO_TEST_CASE(it_ends_when_the_store_closes_or_its_actor_exits) {
  const store_actor doomed = spawn_store_actor(system, db).value();
  const subscription_actor first = follow(doomed, from_here(), 1);
  const subscription_actor second = follow(hosted, from_here(), 1);
  check_is_silent();
  self->send_exit(doomed, caf::exit_reason::user_shutdown);
  BOOST_TEST(fails_with(next<messages::subscription_ended>().reason, errc::unavailable));
  db.close();
  BOOST_TEST(fails_with(next<messages::subscription_ended>().reason, errc::closed));
}

BOOST_AUTO_TEST_CASE(it_serves_a_typed_subscriber_on_another_node_and_ends_with_it) {
  network_config far_config;
  caf::actor_system far(far_config);
  const subscriber_actor there = far.spawn(passing_on, caf::actor(self));
  const std::uint16_t port = caf::io::publish(there, 0, "127.0.0.1").value();
  const auto subscriber =
      caf::io::remote_actor<subscriber_actor>(system, "127.0.0.1", port).value();
  const subscription_actor feed = subscribe(system, hosted, "rows", {.wait = 100ms}, subscriber);
  self->monitor(feed);
  self->send(feed, messages::credit{1});
  add_row("a");
  BOOST_TEST(next_row() == "a");
  caf::anon_send_exit(there, caf::exit_reason::user_shutdown);
  BOOST_TEST((next<caf::down_msg>().source == feed.address()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
