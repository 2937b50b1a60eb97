#include "membership/clock_check.hpp"
#include "reads/problems.hpp"
#include "rig.hpp"

#include <array>
#include <set>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::minutes ten_years = std::chrono::days(3650);

/// Entities expire after a day, and only `sweep` deletes them.
struct carts_of_a_day : rig {
  carts_of_a_day() {
    settings.upkeep.interval = 1h;
    carts.emplace(open().create_table("carts").value());
    carts->set_expiry({.age = 24h}).value();
    carts->insert({"p", "live", {{"items", 3}}}).value();
  }

  void reopen_with_error(std::chrono::minutes wrong_by) {
    crash(/*power_was_cut=*/false);
    clock_error = wrong_by;
    carts.emplace(open().open_table("carts").value());
  }

  void sweep() const { ask<sweep_expired>(id_of("carts")).get(); }

  bool is_right(datetime timestamp) const {
    return abs(timestamp - (stamp_clock::system_time() + time_passed.load())) < 2min;
  }

  std::optional<table> carts;
};

BOOST_AUTO_TEST_CASE(two_corrected_clocks_do_not_outvote_one_that_was_always_right) {
  const datetime right = stamp_clock::system_time();
  std::chrono::hours wrong_by = -24h;
  const auto read_corrected = [&] { return clock_reading{right + wrong_by}; };
  std::array clocks = {stamp_clock([&] { return clock_reading{right}; }),
                       stamp_clock(read_corrected), stamp_clock(read_corrected)};
  for (stamp_clock& each : clocks) each.now();

  wrong_by = 0h;
  for (std::size_t turn = 0; turn < 2 * clocks.size(); ++turn) {
    compare_clocks(clocks[turn % 3], "node",
                   {report_on(clocks[(turn + 1) % 3]), report_on(clocks[(turn + 2) % 3])});
  }
  for (stamp_clock& each : clocks) {
    BOOST_TEST(!each.fence());
    BOOST_CHECK(each.now() == right);
  }
}

BOOST_FIXTURE_TEST_SUITE(a_wrong_clock, carts_of_a_day)

BOOST_AUTO_TEST_CASE(that_leaps_in_a_running_store_is_ignored) {
  clock_error = ten_years;
  BOOST_TEST(is_right(carts->insert({"p", "during"})->timestamp()));
  sweep();
  BOOST_TEST(carts->count().value() == 2U);
  with_node([](const node& open) {
    BOOST_TEST(find_problems(open.context()).at(0).subject == "clock");
  }).value();

  clock_error = 0h;
  BOOST_TEST(is_right(carts->insert({"p", "after"})->timestamp()));
  with_node([](const node& open) { BOOST_TEST(find_problems(open.context()).empty()); }).value();
}

BOOST_AUTO_TEST_CASE(deletes_nothing_until_it_has_lasted_a_day) {
  clock_error = ten_years;
  BOOST_TEST(carts->count().value() == 1U);
  time_passed = 10min;
  BOOST_TEST(carts->count().value() == 0U);
  time_passed = 23h;
  sweep();
  BOOST_TEST(look_into_pools().rows.size() == 1U);
  time_passed = 25h;
  sweep();
  BOOST_TEST(look_into_pools().rows.empty());
}

BOOST_AUTO_TEST_CASE(at_an_opening_loses_nothing_to_a_sweep_a_write_or_a_new_rule) {
  reopen_with_error(ten_years);
  sweep();
  BOOST_TEST(fails_with(carts->insert_or_merge({"p", "live"}), errc::in_use, "clock has leapt"));
  carts->set_expiry({.age = 48h}).value();
  BOOST_TEST(fails_with(carts->set_expiry({}), errc::in_use, "clock has leapt"));
  reopen_with_error(ten_years / 2);
  sweep();

  reopen_with_error(0h);
  BOOST_TEST(carts->get("p", "live").value()["items"] == 3);
  time_passed = 30h;
  BOOST_TEST(carts->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(is_not_stored_by_reads) {
  const auto stored_time = [&] {
    datetime time;
    with_node([&](const node& open) {
      const auto stored = open.context().map.pools().at(0)->data().get(column::system, "h");
      time = clock_state::decode(stored.value()).time;
    }).value();
    return time;
  };
  reopen_with_error(ten_years);
  BOOST_TEST(carts->count().value() == 0U);
  open();
  BOOST_TEST(is_right(stored_time()));
}

BOOST_AUTO_TEST_CASE(leaves_right_timestamps_and_expiry_once_it_is_corrected) {
  carts->enable_feed().value();
  carts->create_index("items", {.on = {"items"}}).value();
  reopen_with_error(ten_years);
  BOOST_TEST(!is_right(carts->insert({"p", "future", {{"items", 1}}})->timestamp()));
  const std::string token = carts->read_changes()->token;

  clock_error = 0h;
  const datetime written = carts->insert({"p", "after", {{"items", 2}}})->timestamp();
  BOOST_TEST(is_right(written));
  BOOST_TEST(carts->query({}, {.index = "items"}).collect()->size() == 3U);
  BOOST_TEST((carts->read_changes({.token = token})->groups.at(0).time == written));

  reopen_with_error(0h);
  time_passed = 23h;
  BOOST_TEST(carts->count().value() == 3U);
  time_passed = 25h;
  BOOST_TEST(carts->count().value() == 0U);
  sweep();
  BOOST_TEST(carts->query({}, {.index = "items"}).collect()->empty());
}

BOOST_AUTO_TEST_CASE(does_not_cut_short_the_wait_for_an_index) {
  carts->create_index("items", {.on = {"items"}}).value();
  reopen_with_error(ten_years);
  carts->insert({"p", "future"}).value();
  reopen_with_error(0h);
  for (std::size_t rows = 2; rows < 50; ++rows) {
    const etag written = carts->insert({"p", std::to_string(rows), {{"items", 1}}}).value();
    carts->wait_for_index("items", written).value();
    BOOST_REQUIRE(carts->query({}, {.index = "items", .eventual = true}).collect()->size() == rows);
  }
}

BOOST_AUTO_TEST_CASE(neither_trims_the_feed_early_nor_keeps_it_for_good) {
  const auto kept_after_trim = [&] {
    ask<release_logs>().get();
    ask<trim_logs>().get();
    return carts->read_changes()->groups.size();
  };
  carts->enable_feed(3h).value();
  carts->insert({"p", "before"}).value();
  reopen_with_error(ten_years);
  carts->insert({"p", "during"}).value();
  BOOST_TEST(kept_after_trim() == 2U);
  reopen_with_error(0h);
  time_passed = 2h;
  carts->insert({"p", "after"}).value();
  BOOST_TEST(kept_after_trim() == 3U);
  time_passed = 4h;
  BOOST_TEST(kept_after_trim() == 1U);
}

BOOST_AUTO_TEST_CASE(that_was_behind_does_not_age_what_was_written_then) {
  reopen_with_error(-ten_years);
  carts->insert({"p", "past"}).value();
  reopen_with_error(0h);
  BOOST_TEST(carts->count().value() == 2U);
  time_passed = 25h;
  BOOST_TEST(carts->count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(that_is_behind_again_and_again_ages_nothing) {
  for (const auto wrong_by : {-ten_years, -ten_years - 1h, 0min, -ten_years / 2, 0min}) {
    reopen_with_error(wrong_by);
    carts->insert_or_replace({"p", std::to_string(wrong_by.count())}).value();
  }
  BOOST_TEST(carts->count().value() == 5U);
}

BOOST_AUTO_TEST_CASE(that_is_ahead_again_does_not_make_the_time_between_wrong) {
  int row = 0;
  for (const auto wrong_by : {ten_years, 0min, ten_years, 0min}) {
    reopen_with_error(wrong_by);
    carts->insert({"p", std::to_string(++row)}).value();
  }
  time_passed = 25h;
  BOOST_TEST(carts->count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(does_not_confirm_one_leap_by_another) {
  reopen_with_error(ten_years);
  carts->insert({"p", "during"}).value();
  reopen_with_error(2 * ten_years);
  sweep();
  clock_error = 3 * ten_years;
  BOOST_TEST(carts->count().value() == 0U);
  time_passed = 10min;
  sweep();
  BOOST_TEST(look_into_pools().rows.size() == 2U);
}

BOOST_AUTO_TEST_CASE(that_is_a_little_ahead_does_not_prolong_a_rule_that_it_ended) {
  time_passed = 23h;
  carts->insert({"p", "later"}).value();
  reopen_with_error(50min);
  // As if the program had ended before its sweep.
  ended_rule ended;
  with_node([&](const node& open) {
    ended = open.context().map.table("carts")->live_expiry->end_rule();
  }).value();
  ended.ended_at += 20min;
  edit_table("carts",
             [&](catalog_edit& /*edit*/, table_record& changed) { changed.expiry = {{}, ended}; });

  reopen_with_error(0h);
  BOOST_TEST(is_right(carts->insert({"p", "after"})->timestamp()));
  time_passed = 25h;
  reopen_with_error(0h);
  BOOST_TEST(carts->count().value() == 3U);
}

BOOST_AUTO_TEST_CASE(leaves_a_unique_index_whole) {
  reopen_with_error(48h);
  carts->create_index("items", {.on = {"items"}, .local = true, .unique = true}).value();
  BOOST_TEST(
      fails_with(carts->insert({"p", "rival", {{"items", 3}}}), errc::in_use, "clock has leapt"));
  reopen_with_error(0h);
  BOOST_TEST(fails_with(carts->insert({"p", "rival", {{"items", 3}}}), errc::unique_violation));
  BOOST_TEST(carts->query(prop("PartitionKey") == "p", {.index = "items"}).collect()->size() == 1U);
}

BOOST_AUTO_TEST_CASE(is_no_reason_for_an_expired_entity_to_keep_its_unique_key) {
  const datetime past = stamp_clock::system_time() - 1h;
  const table users = open().create_table("users").value();
  users.set_expiry({.property = "end"}).value();
  for (const char* expired : {"a", "c"})
    users.insert({"p", expired, {{"email", "x"}, {"end", past}}}).value();
  users.insert({"p", "b", {{"email", "x"}}}).value();
  users.create_index("emails", {.on = {"email"}, .local = true, .unique = true}).value();
  BOOST_TEST(fails_with(users.insert({"p", "d", {{"email", "x"}}}), errc::unique_violation, "'b'"));
}

BOOST_AUTO_TEST_CASE(that_has_used_up_every_series_expires_nothing_early) {
  for (int correction = 0; correction < 17; ++correction) {
    reopen_with_error(ten_years - (correction * 24h));
    carts->insert({"ahead", std::to_string(correction)}).value();
    reopen_with_error(0h);
    carts->insert({"right", std::to_string(correction)}).value();
  }
  time_passed = 30h;
  BOOST_TEST(!is_right(carts->insert({"p", "new"})->timestamp()));
  BOOST_TEST(carts->get("p", "new").error() == errc::ok);
  time_passed = 55h;
  BOOST_TEST(carts->count().value() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(a_clock_remembers_over_openings_that_it_has_gone_back) {
  clock_reading shown{stamp_clock::system_time()};
  clock_state stored;
  for (const bool is_behind : {false, true, true}) {
    stamp_clock clock([&] { return shown; });
    clock.restore(clock_state::decode(stored.encode()));
    clock.next_stamp();
    BOOST_TEST(clock.has_gone_back() == is_behind);
    stored = clock.state();
    if (!is_behind) shown.wall -= ten_years;
  }
}

BOOST_AUTO_TEST_CASE(timestamps_never_repeat_on_a_clock_that_keeps_showing_the_same_times) {
  std::mt19937_64 dice = seeded_random();
  const datetime start = stamp_clock::system_time();
  clock_reading shown{start};
  clock_state stored;
  std::set<datetime> timestamps;
  datetime last_position;
  for (int opening = 0; opening < 200; ++opening) {
    stamp_clock clock([&] { return shown; });
    clock.restore(clock_state::decode(stored.encode()));
    for (int write = 0; write < 50; ++write) {
      const std::array offsets{0min, 1min, 2min, 90min, -90min, ten_years};
      if (dice() % 10 == 0) shown.wall = start + offsets[dice() % offsets.size()];
      if (dice() % 50 == 0) shown.monotonic += 10min;
      const write_stamp next = clock.next_stamp();
      BOOST_REQUIRE(timestamps.insert(next.timestamp).second);
      BOOST_REQUIRE((next.position > std::exchange(last_position, next.position)));
      if (!clock.state().is_covered_by(stored)) stored = clock.state().with_margin();
    }
  }
}

}  // namespace
}  // namespace tablecast::testing
