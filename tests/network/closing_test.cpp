// Each end is closed under load, from where that is hardest.

#include "network/peers.hpp"

#include <atomic>
#include <future>
#include <set>

namespace tablecast::testing {
namespace {

constexpr int writes = 400;

/// Has one write's callback call `close`, and checks that every write ends, and truly.
void close_under_load(const table& remote, int closing_write, const std::function<void()>& close,
                      const std::function<table()>& look) {
  std::vector<errc> outcomes(writes);
  std::atomic<int> ended = 0;
  auto reading = std::async(std::launch::async, [&] {
    while (remote.count()) continue;
  });
  for (int i = 0; i < writes; ++i) {
    remote.async().insert({"q", std::to_string(i)}).then([&, i](const result<etag>& outcome) {
      if (i == closing_write) close();
      outcomes[i] = outcome.error().code();
      ++ended;
    });
  }
  BOOST_REQUIRE(eventually([&] { return ended == writes; }));
  reading.get();
  const table rows = look();
  const std::set refusals = {errc::closed, errc::unavailable};
  for (int i = 0; i < writes; ++i) {
    if (outcomes[i] == errc::outcome_unknown) continue;
    const bool is_stored = bool(rows.get("q", std::to_string(i)));
    BOOST_REQUIRE(is_stored ? outcomes[i] == errc::ok : refusals.contains(outcomes[i]));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(closing)

BOOST_AUTO_TEST_CASE(a_callback_closes_the_client_the_listener_or_the_store) {
  std::mt19937_64 random = seeded_random();
  for (std::size_t round = 0; round < 9; ++round) {
    const served_store host;
    const listener served = host.listen();
    const store remote = store::connect(served.address()).value();
    const std::vector<std::function<void()>> ways = {
        [&] { remote.close(); }, [&] { served.close(); }, [&] { host.db.close(); }};
    close_under_load(remote.open_table("rows").value(), static_cast<int>(random() % writes),
                     ways[round % ways.size()], [&] {
                       host.db.close();
                       return store::open(host.directory.path())->open_table("rows").value();
                     });
  }
}

BOOST_FIXTURE_TEST_CASE(a_callback_holds_the_last_handles_of_both_ends, served_store) {
  std::optional<listener> served = listen();
  std::optional<table> remote = store::connect(served->address())->open_table("rows").value();
  std::atomic<bool> has_let_go = false;
  std::atomic<bool> is_over = false;
  remote->async()
      .insert({"p", "new"})
      .then([&, served, remote](const result<etag>& /*ended*/) mutable {
        eventually([&] { return has_let_go.load(); });
        remote.reset();
        served.reset();
        is_over = true;
      });
  remote.reset();
  served.reset();
  has_let_go = true;
  BOOST_REQUIRE(eventually([&] { return is_over.load(); }));
  BOOST_TEST(rows.get("p", "new").error() == errc::ok);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
