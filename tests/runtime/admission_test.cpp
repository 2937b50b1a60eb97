// What happens when callers are faster than the disk.

#include "rig.hpp"

#include <future>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t entity_bytes = 30'000;

struct stalled_store : rig {
  stalled_store() {
    settings.memory_budget = 16 << 20;
    settings.busy_wait = 0ms;
  }

  /// Starts writes to the partition until one is refused. Returns those that were accepted.
  static std::vector<pending<etag>> flood(const table& films, const std::string& partition) {
    std::vector<pending<etag>> accepted;
    while (true) {
      auto started = films.async().insert(
          sized_entity(partition, std::to_string(accepted.size()), entity_bytes));
      if (started.ready()) {
        BOOST_TEST(fails_with(started.wait(), errc::busy, "faster than the disk"));
        return accepted;
      }
      accepted.push_back(std::move(started));
    }
  }
};

BOOST_FIXTURE_TEST_SUITE(admission_suite, stalled_store)

BOOST_AUTO_TEST_CASE(a_flood_is_refused_within_the_budget_and_leaves_room_for_other_ranges) {
  const table films = open().create_table("films", {.split_points = {"m"}}).value();
  disk.hold_syncs();
  auto accepted = flood(films, "a");
  BOOST_TEST(accepted.size() > 1U);
  BOOST_TEST(accepted.size() * entity_bytes < settings.memory_budget / 16);

  auto quiet = films.async().insert(sized_entity("z", "r", entity_bytes));
  BOOST_TEST(!quiet.ready());
  disk.release_syncs();
  BOOST_TEST(quiet.wait().error() == errc::ok);
  for (auto& each : accepted) BOOST_TEST(each.wait().error() == errc::ok);
  BOOST_TEST(films.count().value() == accepted.size() + 1);
}

BOOST_AUTO_TEST_CASE(a_producer_that_may_wait_loses_nothing_and_keeps_its_order) {
  settings.busy_wait = 1min;
  const table films = open().create_table("films").value();
  std::vector<pending<etag>> started;
  for (int i = 0; i < 300; ++i) {
    entity next = sized_entity("p", "r", entity_bytes);
    next["number"] = i;
    started.push_back(films.async().insert_or_replace(next));
  }
  datetime last{};
  for (auto& each : started) {
    const datetime stamped = each.wait()->timestamp();
    BOOST_TEST((std::exchange(last, stamped) < stamped));
  }
  BOOST_TEST(films.get("p", "r")->get<int>("number").value_or(0) == 299);
}

BOOST_AUTO_TEST_CASE(an_asynchronous_write_waits_for_room_without_its_caller) {
  settings.busy_wait = 1min;
  const store db = open();
  const table films = db.create_table("films", {.split_points = {"m"}}).value();
  disk.hold_syncs();
  std::vector<pending<etag>> started;
  const auto next = [&] { return sized_entity("a", std::to_string(started.size()), entity_bytes); };
  while (started.size() < 100) started.push_back(films.async().insert(next()));

  std::stop_source source;
  auto stopped = films.async().insert({"a", "stopped"}, source.get_token());
  source.request_stop();
  BOOST_TEST(fails_with(stopped.wait(), errc::cancelled));

  while (!started.back().ready()) started.push_back(films.async().insert(next()));
  BOOST_TEST(fails_with(started.back().wait(), errc::busy, "too many asynchronous calls"));
  started.pop_back();
  BOOST_TEST(started.size() * entity_bytes < settings.memory_budget / 8 * 9);

  // Closing lets them all through.
  disk.release_syncs();
  db.close();
  for (auto& each : started) BOOST_TEST(each.wait().error() == errc::ok);
  BOOST_TEST(open().open_table("films")->count().value() == started.size());
}

BOOST_AUTO_TEST_CASE(a_transaction_larger_than_the_budget_for_writes_goes_alone) {
  const table films = open().create_table("films").value();
  transaction large;
  for (int i = 0; i < 60; ++i) large.insert(sized_entity("p", std::to_string(i), entity_bytes));
  BOOST_TEST(films.commit(large).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_deadline_tells_a_write_that_never_started_from_one_that_did) {
  const table films = open().create_table("films").value();
  BOOST_TEST(fails_with(films.insert({"p", "late"}, 0s), errc::timed_out));
  BOOST_TEST(fails_with(films.get("p", "late", 0s), errc::timed_out));

  disk.hold_syncs();
  std::promise<result<etag>> called_back;
  films.async().insert({"p", "slow"}, 300ms).then([&](result<etag> outcome) {
    called_back.set_value(std::move(outcome));
  });
  const result<etag> outcome = called_back.get_future().get();
  disk.release_syncs();
  films.insert({"p", "last"}).value();

  const bool was_made = static_cast<bool>(films.get("p", "slow"));
  BOOST_TEST(fails_with(outcome, was_made ? errc::outcome_unknown : errc::timed_out));
  BOOST_TEST(fails_with(films.get("p", "late"), errc::not_found));
}

BOOST_AUTO_TEST_CASE(closing_answers_every_accepted_write) {
  const store db = open();
  const table films = db.create_table("films").value();
  disk.hold_syncs();
  auto accepted = flood(films, "a");
  auto closing = std::async(std::launch::async, [&] { db.close(); });
  BOOST_REQUIRE(eventually([&] { return films.get("a", "0").error() == errc::closed; }));
  BOOST_TEST(fails_with(films.insert({"p", "late"}), errc::closed));

  disk.release_syncs();
  closing.get();
  for (auto& each : accepted) {
    BOOST_TEST(each.ready());
    BOOST_TEST(each.wait().error() == errc::ok);
  }
  BOOST_TEST(open().open_table("films")->count().value() == accepted.size());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
