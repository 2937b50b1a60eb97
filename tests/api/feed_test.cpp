#include "api/open_store.hpp"

#include <future>

namespace tablecast::testing {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(change_feed, open_store)

BOOST_AUTO_TEST_CASE(a_change_has_its_old_and_new_entity_and_a_transaction_stays_whole) {
  BOOST_TEST(fails_with(films.read_changes(), errc::invalid_argument, "no change feed"));
  films.insert({"p", "old", {{"n", 1}}}).value();
  const entity old = films.get("p", "old").value();
  films.enable_feed().value();
  films.create_index("local", {.on = {"n"}, .local = true}).value();
  transaction group;
  group.merge({"p", "old", {{"m", 2}}}).insert({"p", "new", {{"n", 3}}});
  const etag version = films.commit(group).value();
  const entity merged = films.get("p", "old").value();
  BOOST_TEST(fails_with(films.insert({"p", "new"}), errc::already_exists));
  films.erase("p", "old").value();

  const change_page first = films.read_changes({.page_size = 1}).value();
  BOOST_REQUIRE(first.groups.size() == 1U);
  BOOST_TEST((first.groups[0].time == version.timestamp()));
  const std::vector<change>& changes = first.groups[0].changes;
  BOOST_REQUIRE(changes.size() == 2U);
  BOOST_TEST((changes[0].before == old && changes[0].after == merged));
  BOOST_TEST((!changes[1].before && changes[1].after == films.get("p", "new").value()));

  reopen();
  const change_page second = films.read_changes({first.token}).value();
  BOOST_REQUIRE(second.groups.size() == 1U);
  BOOST_TEST((second.groups[0].changes.at(0).before == merged));
  BOOST_TEST(!second.groups[0].changes.at(0).after);
  BOOST_TEST(films.read_changes({second.token})->groups.empty());
}

BOOST_AUTO_TEST_CASE(a_reader_can_start_now_and_wait_until_a_write_or_the_closing) {
  films.enable_feed().value();
  films.insert({"p", "earlier"}).value();
  const std::string now = films.read_changes({.from_now = true})->token;
  auto waiting = std::async([&] { return films.read_changes({.token = now, .wait = 1h}); });
  films.insert({"p", "later"}).value();
  const change_page found = waiting.get().value();
  BOOST_TEST(found.groups.at(0).changes.at(0).after.value().row_key == "later");

  const auto wait_long = [&](deadline due) {
    return films.read_changes({.token = found.token, .wait = 1h}, due);
  };
  waiting = std::async(std::launch::async, wait_long, 1h);
  // A deadline cuts a wait short, and that is no failure.
  BOOST_TEST(once_started(wait_long)->groups.empty());
  BOOST_TEST((waiting.wait_for(0s) == std::future_status::timeout));
  db.close();
  BOOST_TEST(fails_with(waiting.get(), errc::closed));
}

BOOST_AUTO_TEST_CASE(a_token_fails_clearly_once_changes_after_it_are_gone) {
  reopen({.upkeep = {.interval = 10ms}});
  films.enable_feed().value();
  const std::string start = films.read_changes()->token;
  films.insert({"p", "r"}).value();
  const std::string caught_up = films.read_changes({start})->token;
  // Meanwhile the upkeep looks at the feed, and finds nothing to do for a long time.
  BOOST_TEST(films.read_changes({.token = caught_up, .wait = 100ms})->groups.empty());
  films.enable_feed(1ms).value();
  BOOST_TEST(
      eventually([&] { return films.read_changes({start}).error() == errc::changes_expired; }));
  BOOST_TEST(films.read_changes({caught_up}).error() == errc::ok);

  films.disable_feed().value();
  films.insert({"p", "unlogged"}).value();
  films.enable_feed().value();
  BOOST_TEST(fails_with(films.read_changes({caught_up}), errc::changes_expired, "new token"));
  BOOST_TEST(fails_with(films.read_changes({"nonsense"}), errc::invalid_continuation));
}

BOOST_AUTO_TEST_CASE(a_reader_with_no_token_is_never_too_late) {
  reopen({.upkeep = {.interval = 10ms}});
  films.enable_feed(1ms).value();
  auto writing = std::async([&] {
    for (int i = 0; i < 300; ++i) films.insert_or_replace({"p", "r"}).value();
  });
  do {
    BOOST_REQUIRE(films.read_changes().error() == errc::ok);
  } while (writing.wait_for(0s) != std::future_status::ready);
  writing.get();
}

/// The pool "default" holds nothing but the feed's entry for one insert.
struct drained_pool_with_log : open_store {
  drained_pool_with_log() {
    layout.add_pool({"second"}).value();
    films.enable_feed().value();
    films.insert({"p", "r"}).value();
    layout.drain_pool("default").value();
  }

  const admin layout = db.admin();
};

BOOST_FIXTURE_TEST_CASE(a_drained_pool_stays_while_the_feed_needs_its_log, drained_pool_with_log) {
  films.erase("p", "r").value();
  BOOST_TEST(fails_with(layout.remove_pool("default"), errc::in_use, "change log"));
  const change_page found = films.read_changes().value();
  BOOST_REQUIRE(found.groups.size() == 2U);
  BOOST_TEST(!found.groups[1].changes.at(0).after);
  films.disable_feed().value();
  BOOST_TEST(layout.remove_pool("default").error() == errc::ok);
}

BOOST_FIXTURE_TEST_CASE(a_disabled_feed_frees_its_pool_while_an_earlier_call_is_under_way,
                        drained_pool_with_log) {
  const std::string caught_up = films.read_changes()->token;
  const auto wait_long = [&](deadline due) {
    return films.read_changes({.token = caught_up, .wait = 1h}, due);
  };
  auto waiting = std::async(std::launch::async, wait_long, 1min);
  BOOST_TEST(once_started(wait_long)->groups.empty());

  films.disable_feed().value();
  BOOST_TEST(layout.remove_pool("default").error() == errc::ok);
  db.close();
  BOOST_TEST(!waiting.get());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
