// Servers and clients, in processes of their own, that die, freeze and come back.

#include "network/peers.hpp"

#include <atomic>
#include <deque>
#include <future>
#include <map>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

struct remote_server {
  remote_server() { start(); }

  /// On the same port as before.
  void start() {
    server.reset();
    server.emplace(peer({"serve", directory.path(), address}));
    address = "127.0.0.1:" + server->read_line();
  }

  table connect() const {
    return store::connect(address, {.patience = 1s})->ensure_table("rows").value();
  }

  scratch_directory directory;
  std::string address = "127.0.0.1:0";
  std::optional<process> server;
};

/// Inserts numbered entities, many at a time, and keeps how each ended.
class appender {
 public:
  explicit appender(table rows) : rows_(std::move(rows)) {}
  ~appender() { stop(); }

  void wait_for_progress() const {
    const int target = acknowledged_ + 200;
    BOOST_REQUIRE(eventually([&] { return acknowledged_ >= target; }));
  }

  void wait_for_a_failure() const {
    const int before = failed_;
    BOOST_REQUIRE(eventually([&] { return failed_ > before; }));
  }

  /// An insert that was applied twice would end as `already_exists`.
  void check() {
    stop();
    std::map<std::string, etag> stored;
    for (const entity& row : rows_.query()) stored[row.row_key] = row.etag;
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      const result<etag>& outcome = outcomes_[i];
      const auto found = stored.find(std::to_string(i));
      if (outcome) {
        BOOST_REQUIRE((found != stored.end() && found->second == *outcome));
      } else if (outcome.error() != errc::outcome_unknown) {
        BOOST_REQUIRE(fails_with(outcome, errc::unavailable));
        BOOST_REQUIRE(found == stored.end());
      }
    }
  }

  std::size_t unknown() const {
    return std::ranges::count(outcomes_, errc::outcome_unknown,
                              [](const auto& each) { return each.error().code(); });
  }

 private:
  void run() {
    std::deque<pending<etag>> in_flight;
    for (int i = 0; !is_stopping_ || !in_flight.empty();) {
      if (!is_stopping_) in_flight.push_back(rows_.async().insert({"p", std::to_string(i++)}));
      if (!is_stopping_ && in_flight.size() < 32) continue;
      ++(outcomes_.emplace_back(in_flight.front().wait()) ? acknowledged_ : failed_);
      in_flight.pop_front();
    }
  }

  void stop() {
    is_stopping_ = true;
    if (running_.valid()) running_.wait();
  }

  table rows_;
  std::vector<result<etag>> outcomes_;
  std::atomic<int> acknowledged_ = 0;
  std::atomic<int> failed_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::future<void> running_ = std::async(std::launch::async, [this] { run(); });
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(lost_peers, remote_server)

BOOST_AUTO_TEST_CASE(under_load_a_server_is_killed_frozen_and_stopped_and_every_outcome_is_true) {
  appender load(connect());
  for (int round = 0; round < 3; ++round) {
    load.wait_for_progress();
    start();
  }
  load.wait_for_progress();
  server->freeze();
  load.wait_for_a_failure();
  server->thaw();
  load.wait_for_progress();
  BOOST_TEST(server->finish() == 0);
  start();
  load.wait_for_progress();
  load.check();
  BOOST_TEST(load.unknown() > 0U);
}

BOOST_AUTO_TEST_CASE(a_frozen_server_ends_every_call_and_no_write_is_sent_again) {
  const table rows = connect();
  rows.enable_feed().value();
  server->freeze();
  auto writing = rows.async().insert_or_replace({"p", "r"}, 1h);
  auto reading = rows.async().count();
  BOOST_TEST(fails_with(rows.get("p", "r", 20ms), errc::timed_out));
  BOOST_TEST(fails_with(writing.wait(), errc::outcome_unknown, "silent"));
  BOOST_TEST(fails_with(reading.wait(), errc::unavailable, address));
  server->thaw();
  BOOST_TEST(eventually([&] { return bool(rows.insert_or_replace({"p", "later"})); }));
  BOOST_TEST(rows.read_changes()->groups.size() <= 2U);
}

BOOST_AUTO_TEST_CASE(a_token_outlives_a_restart_and_a_loop_fails_rather_than_end_early) {
  const table rows = connect();
  for (const char* row : {"a", "b", "c"}) rows.insert({"p", row}).value();
  const std::string token = rows.query_page({}, {.page_size = 1})->continuation;
  auto restarted = rows.query({}, {.page_size = 1});
  restarted.begin();
  start();
  BOOST_TEST(fails_with(restarted.collect(), errc::snapshot_expired, "reopened"));

  auto rest = rows.query({}, {.page_size = 1, .continuation = token});
  auto next = rest.begin();
  BOOST_TEST(next->row_key == "b");
  server.reset();
  BOOST_CHECK_THROW(++next, exception);
}

BOOST_FIXTURE_TEST_CASE(a_client_that_dies_or_freezes_in_mid_call_leaves_nothing, served_store) {
  rows.enable_feed().value();
  const listener served = listen({.patience = 1s});
  for (const bool dies : {true, false}) {
    std::optional<process> client(peer({"watch", served.address()}));
    // Its earlier calls are short, so one that is seen many times running is the wait.
    int sightings = 0;
    BOOST_REQUIRE(
        eventually([&] { return (sightings = served.calls() == 1 ? sightings + 1 : 0) > 20; }));
    dies ? client.reset() : client->freeze();
    BOOST_TEST(eventually([&] { return served.calls() == 0 && served.connections() == 0; }));
  }
}

BOOST_FIXTURE_TEST_CASE(closing_a_client_answers_its_writes_and_ends_its_waits, served_store) {
  rows.enable_feed().value();
  db.create_table("quiet")->enable_feed().value();
  const listener served = listen();
  const store remote = store::connect(served.address()).value();
  const async_table busy = remote.open_table("rows")->async();
  auto waiting = remote.open_table("quiet")->async().read_changes({.wait = 1h}, 1h);
  std::vector<pending<etag>> writes;
  while (writes.size() < 3000) writes.push_back(busy.insert({"q", std::to_string(writes.size())}));
  remote.close();
  BOOST_TEST(std::ranges::all_of(writes, [](auto& each) { return bool(each.wait()); }));
  BOOST_TEST(fails_with(waiting.wait(), errc::closed));
  BOOST_TEST(fails_with(remote.list_tables(), errc::closed));
}

BOOST_FIXTURE_TEST_CASE(a_store_that_closes_under_its_listener_is_unavailable, served_store) {
  const listener served = listen();
  const table seen = store::connect(served.address())->open_table("rows").value();
  db.close();
  BOOST_TEST(fails_with(seen.insert({"p", "new"}), errc::unavailable));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
