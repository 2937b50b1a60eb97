// A call that waits holds up no call that has nothing to do with it.

#include <tablecast/gateway.hpp>
#include <tablecast/odata.hpp>

#include "network/peers.hpp"
#include "runtime/rig.hpp"

#include <fmt/chrono.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

/// The table "stuck" is on a pool whose disk hangs, and has used up its room for writes.
struct half_stuck_store : rig {
  static constexpr std::size_t entity_bytes = 30'000;

  store open_with_two_pools() {
    settings.pools = {{"hanging"}, {"working"}};
    settings.memory_budget = 16 << 20;
    settings.balancing.enabled = false;
    settings.busy_wait = settings.timeout = 10min;
    return open();
  }

  half_stuck_store() {
    disk.hold_syncs("hanging");
    for (int i = 0; i < 100; ++i) {
      const entity next = sized_entity("p", std::to_string(i), entity_bytes);
      // The first that has to wait for room gives up.
      if (stuck.async().insert(next, 200ms).ready()) break;
    }
  }

  ~half_stuck_store() { disk.release_syncs(); }

  store db = open_with_two_pools();
  table stuck = db.create_table("stuck", {.pool = "hanging"}).value();
  table fine = db.create_table("fine", {.pool = "working"}).value();
};

/// Sends an insert that is signed with the published development key.
raw_socket post_entity(const gateway& server, const std::string& table, const std::string& json) {
  const std::string& settings = server.connection_string();
  const std::size_t start = settings.find("AccountKey=") + std::strlen("AccountKey=");
  const auto key = odata::from_text(value_type::binary,
                                    settings.substr(start, settings.find(';', start) - start))
                       ->as<binary>();

  const std::string date =
      fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr)));
  const std::string text = fmt::format("{}\n/devstoreaccount1/devstoreaccount1/{}", date, table);
  binary digest(SHA256_DIGEST_LENGTH);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);

  raw_socket line = raw_socket::connect_to(server.port());
  BOOST_REQUIRE(line.send(
      fmt::format("POST /devstoreaccount1/{} HTTP/1.1\r\nHost: localhost\r\nx-ms-date: {}\r\n"
                  "x-ms-version: 2019-02-02\r\nAuthorization: SharedKeyLite devstoreaccount1:{}\r\n"
                  "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
                  table, date, odata::to_text(digest), json.size(), json)));
  return line;
}

BOOST_AUTO_TEST_SUITE(waiting_calls)

BOOST_FIXTURE_TEST_CASE(a_throttled_range_holds_up_only_its_own_writes, half_stuck_store) {
  const listener served = db.listen({.address = "127.0.0.1:0"}).value();
  const store remote = store::connect(served.address(), {.timeout = 10min}).value();
  const async_table throttled = remote.open_table("stuck")->async();

  std::vector<pending<etag>> waiting;
  for (int i = 0; i < 40; ++i) {
    entity next = sized_entity("p", "last", entity_bytes);
    next["number"] = i;
    waiting.push_back(throttled.insert_or_replace(next));
  }
  BOOST_TEST(remote.open_table("fine")->insert({"p", "r"}, 1min).error() == errc::ok);
  BOOST_TEST(!waiting.front().ready());

  disk.release_syncs();
  for (pending<etag>& each : waiting) BOOST_TEST(each.wait().error() == errc::ok);
  BOOST_TEST(stuck.get("p", "last").value()["number"] == 39);
}

BOOST_FIXTURE_TEST_CASE(stuck_writes_do_not_block_the_gateway, half_stuck_store) {
  // With one thread for the connections, the requests reach the workers in this order.
  const gateway server = gateway::start(db, {.address = "127.0.0.1:0", .threads = 1}).value();
  const auto json = [](int row) {
    return fmt::format(R"({{"PartitionKey": "q", "RowKey": "{}", "text": "{}"}})", row,
                       std::string(entity_bytes, 'x'));
  };
  std::vector<raw_socket> waiting;
  waiting.reserve(16);
  for (int row = 0; row < 16; ++row) waiting.push_back(post_entity(server, "stuck", json(row)));

  const raw_socket other = post_entity(server, "fine", json(0));
  BOOST_TEST(eventually([&] { return fine.count().value() == 1; }));
  disk.release_syncs();
  for (const raw_socket& each : waiting) BOOST_TEST(each.receive(12) == "HTTP/1.1 201");
}

BOOST_FIXTURE_TEST_CASE(feed_readers_do_not_block_queries, served_store) {
  rows.enable_feed().value();
  const listener served = listen();
  const table remote =
      store::connect(served.address(), {.timeout = 10min})->open_table("rows").value();

  constexpr std::size_t readers = 500;
  const feed_query next{.token = rows.read_changes()->token, .wait = 5min};
  std::vector<pending<change_page>> waiting;
  waiting.reserve(readers);
  for (std::size_t i = 0; i < readers; ++i) waiting.push_back(remote.async().read_changes(next));
  BOOST_TEST(remote.count({}, 1min).value() == 1U);
  BOOST_TEST(eventually([&] { return served.calls() == readers; }));

  rows.insert({"p", "new"}).value();
  for (auto& each : waiting) BOOST_TEST(each.wait().value().groups.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(nor_do_queries_that_wait_for_an_index, rig) {
  const store db = open();
  const table rows = db.create_table("rows").value();
  rows.insert({"p", "r", {{"n", 1}}}).value();
  broken = actor_kind::index;
  rows.ensure_index("n", {.on = {"n"}}).value();
  const listener served = db.listen({.address = "127.0.0.1:0"}).value();
  const table remote =
      store::connect(served.address(), {.timeout = 10min})->open_table("rows").value();

  std::vector<pending<page<entity>>> waiting;
  waiting.reserve(100);
  for (int i = 0; i < 100; ++i) waiting.push_back(remote.async().query_page({}, {.index = "n"}));
  BOOST_TEST(remote.count({}, 1min).value() == 1U);

  broken = std::nullopt;
  for (auto& each : waiting) BOOST_TEST(each.wait().value().entities.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
