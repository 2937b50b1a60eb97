#include "rig.hpp"

#include "stored_rows.hpp"

#include <future>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// Nothing is swept until a test shortens the upkeep's interval and reopens.
struct sessions : rig {
  sessions() {
    settings.upkeep = {.interval = 1h, .sweep_interval = 0s};
    rows.emplace(open().create_table("sessions").value());
    rows->set_expiry({.property = "until"}).value();
  }

  void add(const char* id, std::chrono::hours life, const char* user = "ann") const {
    const auto until = std::chrono::system_clock::now() + life;
    rows->insert_or_replace({"p", id, {{"until", until}, {"user", user}}}).value();
  }

  void start_sweeping() {
    settings.upkeep.interval = 10ms;
    rows.emplace(open().open_table("sessions").value());
  }

  std::uint64_t counted_by_view() const { return rows->view_page("all")->entities.at(0).count; }

  std::optional<table> rows;
};

BOOST_FIXTURE_TEST_SUITE(expiry_suite, sessions)

BOOST_AUTO_TEST_CASE(an_expired_entity_is_absent_at_once_everywhere) {
  rows->create_index("keys", {.on = {"user"}}).value();
  rows->create_index("copy", {.on = {"user"}, .include_all = true}).value();
  rows->create_index("some", {.on = {"user"}, .include = {"user"}}).value();
  rows->create_index("local", {.on = {"user"}, .local = true}).value();
  add("short", 1h);
  add("long", 3h);
  rows->insert({"p", "endless", {{"until", "not a time"}, {"user", "ann"}}}).value();
  time_passed = 2h;

  BOOST_TEST(fails_with(rows->get("p", "short"), errc::not_found));
  BOOST_TEST(rows->count().value() == 2U);
  for (const char* index : {"keys", "copy", "some", "local"}) {
    const filter in_partition = prop("PartitionKey") == "p";
    BOOST_TEST(
        rows->query_page(in_partition, {.select = {"user"}, .index = index})->entities.size() ==
        2U);
  }
  BOOST_TEST(fails_with(rows->merge({"p", "short"}), errc::not_found));
  rows->insert_or_merge({"p", "short", {{"fresh", true}}}).value();
  BOOST_TEST(rows->get("p", "short")->properties.size() == 1U);
  BOOST_TEST(rows->verify_index("local")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(the_sweep_deletes_what_views_and_the_feed_then_see_go) {
  rows->create_view("all", {}).value();
  add("short", 1h);
  add("renewed", 1h);
  add("renewed", 3h);
  rows->enable_feed().value();
  time_passed = 2h;
  BOOST_TEST(counted_by_view() == 2U);
  start_sweeping();
  BOOST_TEST(eventually([&] { return counted_by_view() == 1; }));
  const change swept = rows->read_changes()->groups.at(0).changes.at(0);
  BOOST_TEST((swept.before.value().row_key == "short" && !swept.after));
}

BOOST_AUTO_TEST_CASE(an_entity_that_is_renewed_under_the_sweep_survives_it) {
  add("lapsed", 1h);
  add("r", 1h);
  rows->enable_feed().value();
  time_passed = 2h;
  // The renewal is in flight, so the sweep still finds the expired version on the disk.
  disk.hold_syncs("pools");
  auto renewing = rows->async().insert({"p", "r", {{"user", "bob"}}});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  // The sweep's request is sent directly, because the API cannot tell when the sweep has sent it.
  internal_write found{internal_write::kind::expire};
  for (const char* id : {"lapsed", "r"})
    found.rows.push_back({row_key_of({id_of("sessions"), 0}, "p", id)});
  const future<void> swept = write_internally(found);
  ask<get_catalog_updates>(UINT64_MAX).get();  // The host has passed it on once it answers this.
  // Once a later write has started, the range has judged that request.
  const auto write = [&](deadline due) { return rows->insert_or_replace({"p", "later"}, due); };
  BOOST_TEST(fails_with(once_started(write), errc::outcome_unknown));
  disk.release_syncs();
  renewing.wait().value();
  BOOST_TEST(swept.wait().error() == errc::ok);
  const std::vector<change> erased = rows->read_changes()->groups.at(1).changes;
  BOOST_TEST((erased.size() == 1 && erased[0].before.value().row_key == "lapsed"));
  BOOST_TEST(rows->get("p", "r")->get<std::string>("user").value() == "bob");
}

BOOST_AUTO_TEST_CASE(age_counts_from_the_last_write) {
  rows->set_expiry({.age = 90min}).value();
  add("old", 0h);
  add("touched", 0h);
  time_passed = 1h;
  rows->merge({"p", "touched"}).value();
  time_passed = 2h;
  BOOST_TEST(rows->query().collect()->at(0).row_key == "touched");
  BOOST_TEST(rows->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(nothing_comes_back_after_a_small_step_of_the_clock_or_a_change_of_rule) {
  add("r", 1h);
  time_passed = 1h + 1s;
  BOOST_TEST(rows->count().value() == 0U);
  clock_error = -50s;
  BOOST_TEST(rows->count().value() == 0U);
  add("lapsed", 0h);  // Only writes store the time.
  rows.emplace(open().open_table("sessions").value());
  BOOST_TEST(rows->count().value() == 0U);
  rows->set_expiry({}).value();
  BOOST_TEST(rows->count().value() == 0U);
}

BOOST_AUTO_TEST_CASE(an_expired_entity_gives_up_its_unique_key) {
  rows->create_index("user", {.on = {"user"}, .local = true, .unique = true}).value();
  add("first", 1h);
  time_passed = 2h;
  add("second", 5h);
  rows->set_expiry({}).value();
  BOOST_TEST(fails_with(rows->insert({"p", "third", {{"user", "ann"}}}), errc::unique_violation));
  BOOST_TEST(rows->verify_index("user")->faults == 0U);
}

BOOST_AUTO_TEST_CASE(a_read_waits_for_a_renewal_that_was_made_in_time) {
  rows->create_index("copy", {.on = {"user"}, .include_all = true}).value();
  rows->create_index("local", {.on = {"user"}, .include_all = true, .local = true}).value();
  add("r", 1h);
  add("lasting", 5h);
  rows->wait_for_index("copy").value();
  disk.hold_syncs("pools");
  const auto until = std::chrono::system_clock::now() + 5h;
  auto renewing = rows->async().insert_or_replace({"p", "r", {{"until", until}, {"user", "ann"}}});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  // Until the old version is due, it is simply the one that is seen.
  BOOST_TEST(rows->count().value() == 2U);
  time_passed = 2h;

  const filter in_partition = prop("PartitionKey") == "p";
  BOOST_TEST(rows->get("p", "lasting").error() == errc::ok);
  BOOST_TEST(fails_with(rows->get("p", "r", 50ms), errc::timed_out));
  BOOST_TEST(fails_with(rows->get_many({{"p", "r"}}, 50ms), errc::timed_out));
  BOOST_TEST(fails_with(rows->count({}, 50ms), errc::timed_out));
  for (const char* index : {"", "copy", "local"})
    BOOST_TEST(fails_with(rows->query_page(in_partition, {.index = index}, 50ms), errc::timed_out));

  auto reading = std::async(std::launch::async, [&] { return rows->get("p", "r"); });
  disk.release_syncs();
  BOOST_TEST(reading.get()->etag == renewing.wait().value());
}

BOOST_AUTO_TEST_CASE(a_renewal_does_not_hold_up_the_reads_of_another_pool) {
  const store db = open();
  rows.emplace(db.open_table("sessions").value());
  db.admin().add_pool({"other"}).value();
  db.admin().split("sessions", "q").value();
  db.admin().move("sessions", "q", "other").value();
  add("r", 1h);
  disk.hold_syncs("default");
  std::ignore = rows->async().merge({"p", "r", {{"user", "bob"}}});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  time_passed = 2h;
  BOOST_TEST(rows->count(prop("PartitionKey") == "q", 30s).error() == errc::ok);
  disk.release_syncs();
}

BOOST_AUTO_TEST_CASE(what_was_seen_expired_stays_so_while_the_rule_changes) {
  add("first", 1h);
  add("second", 3h);
  time_passed = 2h;
  // The change stops at its deletion of the first, and the second's time passes meanwhile.
  disk.hold_syncs("pools");
  auto changing = rows->async().set_expiry({});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  time_passed = 4h;
  const auto meanwhile = rows->get("p", "second").error().code();
  BOOST_TEST(fails_with(rows->get("p", "first"), errc::not_found));
  disk.release_syncs();
  changing.wait().value();
  BOOST_TEST(rows->get("p", "second").error() == meanwhile);
  BOOST_TEST(fails_with(rows->get("p", "first"), errc::not_found));
}

BOOST_AUTO_TEST_CASE(a_change_of_rule_that_a_crash_cuts_short_is_finished_later) {
  rows->create_index("some", {.on = {"user"}, .include = {"user"}}).value();
  add("lapsed", 1h);
  add("kept", 3h);
  rows->wait_for_index("some").value();  // Its write would store the clock, with a sync.
  time_passed = 2h;
  disk.hold_syncs("pools");
  std::ignore = rows->async().set_expiry({});
  BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  crash(/*power_was_cut=*/true);

  time_passed = 4h;
  rows.emplace(open().open_table("sessions").value());
  add("later", 0h);  // The rule that has ended does not apply to it.
  for (const char* index : {"", "some"})
    BOOST_TEST(rows->query({}, {.select = {"user"}, .index = index}).collect()->size() == 2U);
  BOOST_TEST(fails_with(rows->get("p", "lapsed"), errc::not_found));

  start_sweeping();
  time_passed = 5h;  // The time for which the store was closed is confirmed by now.
  BOOST_TEST(eventually([&] {
    bool is_set = true;
    with_node([&](const node& opened) {
      is_set = opened.context().map.table("sessions")->expiry.is_set();
    }).value();
    return !is_set;
  }));
  BOOST_TEST(rows->count().value() == 2U);
}

BOOST_AUTO_TEST_CASE(a_property_that_is_no_datetime_is_reported) {
  std::atomic<bool> was_logged = false;
  settings.log = [&](const log_record& record) {
    if (record.event == "expiry" && record.message.find("Int32") != std::string::npos)
      was_logged = true;
  };
  const store db = open();
  rows.emplace(db.open_table("sessions").value());
  rows->insert({"p", "r", {{"ttl", 1'700'000'000}, {"day", "2020-01-01"}}}).value();
  BOOST_TEST(db.admin().status()->advice.empty());
  rows->set_expiry({.property = "ttl"}).value();
  BOOST_TEST(eventually([&] { return was_logged.load(); }));
  rows->set_expiry({.property = "day"}).value();
  const advice given = db.admin().status()->advice.at(0);
  BOOST_TEST((given.kind == advice_kind::expiry_type));
  BOOST_TEST(given.message.find("day has the type String") != std::string::npos);
  db.close();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
