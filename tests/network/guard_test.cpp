// Peers that send nonsense, too much, or nothing.

#include "network/raw_calls.hpp"

#include <malloc.h>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

struct guarded_store : served_store {
  void check_still_serves() const {
    BOOST_TEST(eventually([&] { return served.connections() == 0 && served.calls() == 0; }));
    BOOST_TEST(store::connect(served.address())->open_table("rows")->get("p", "r").error() ==
               errc::ok);
  }

  listener served = listen({.patience = 1h});
};

/// A connection on which a call has been answered. It tries again if a busy machine stalls it for
/// longer than the listener's patience.
raw_socket answered_once(const listener& served) {
  std::optional<raw_socket> line;
  BOOST_REQUIRE(eventually([&] {
    line.emplace(greeted(served)).send(basp::request(1, {"list_tables", request_of()}));
    return next_message(*line).has_value();
  }));
  return std::move(*line);
}

std::string header_claiming(std::uint32_t bytes) {
  std::string header = basp::request(1, {"get", ""}).substr(0, basp::header_bytes);
  for (int i = 0; i < 4; ++i) header[4 + i] = static_cast<char>(bytes >> (24 - (8 * i)));
  return header;
}

std::size_t allocated_bytes() {
  const auto usage = mallinfo2();
  return usage.uordblks + usage.hblkhd;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(guard, guarded_store)

BOOST_AUTO_TEST_CASE(garbage_ends_only_its_own_connection) {
  for (const std::string& garbage :
       {"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"s, std::string(4096, '\0'),
        basp::request(1, {"list_tables", request_of()})}) {
    const raw_socket line = raw_socket::connect_to(served.port());
    line.send(garbage);
    BOOST_TEST(!next_message(line));
  }
  check_still_serves();
}

BOOST_AUTO_TEST_CASE(a_claim_of_gigabytes_is_refused_and_a_lesser_one_takes_no_memory) {
  for (const bool greets : {false, true}) {
    const raw_socket line = greets ? greeted(served) : raw_socket::connect_to(served.port());
    line.send(header_claiming(0xf000'0000));
    line.drain();
  }
  const std::size_t before = allocated_bytes();
  std::vector<raw_socket> claims;
  while (claims.size() < 50) claims.emplace_back(greeted(served)).send(header_claiming(16 << 20));
  BOOST_TEST(raw_call(greeted(served), "list_tables", request_of()).error() == errc::ok);
  BOOST_TEST(allocated_bytes() < before + (16 << 20));
  claims.clear();
  check_still_serves();
}

BOOST_AUTO_TEST_CASE(a_peer_that_says_nothing_is_dropped_with_or_without_tls) {
  const certificates signed_by_us;
  for (const tls_options& tls : {tls_options(), signed_by_us.of("127.0.0.1")}) {
    const listener impatient = listen({.tls = tls, .patience = 100ms});
    raw_socket::connect_to(impatient.port()).drain();
    BOOST_TEST(eventually([&] { return impatient.connections() == 0; }));
  }
  const raw_socket mute = raw_socket::listen();
  BOOST_TEST(
      fails_with(store::connect(mute.address(), {.patience = 100ms}), errc::unavailable, "silent"));
}

BOOST_AUTO_TEST_CASE(a_peer_that_stops_in_mid_frame_is_dropped_though_it_never_sent_a_heartbeat) {
  const listener impatient = listen({.patience = 300ms});
  const raw_socket line = answered_once(impatient);
  line.send(header_claiming(16 << 20) + std::string(1 << 20, 'x'));
  BOOST_TEST(eventually([&] { return impatient.connections() == 0; }));
}

BOOST_AUTO_TEST_CASE(a_peer_that_asks_and_never_reads_is_dropped_before_it_swells_the_server) {
  for (int i = 0; i < 30; ++i)
    rows.insert({"q", std::to_string(i), {{"b", binary(65'536)}}}).value();
  const listener impatient = listen({.patience = 300ms});
  const raw_socket line = answered_once(impatient);
  const std::size_t before = allocated_bytes();
  for (int i = 0; i < 500; ++i)
    line.send(basp::request(1, {"query", request_of("rows"s, query_request())}));
  std::size_t most = 0;
  BOOST_TEST(eventually([&] {
    most = std::max(most, allocated_bytes());
    return impatient.connections() == 0 && impatient.calls() == 0;
  }));
  BOOST_TEST(most < before + (400 << 20));  // The replies would take 1 GB.
}

BOOST_AUTO_TEST_CASE(every_call_answers_a_damaged_request) {
  std::mt19937_64 random = seeded_random();
  const std::vector<std::pair<std::string_view, std::string>> samples = {
      {"commit", request_of("rows"s, transaction().insert_or_merge({"q", "r", {{"n", 1.5}}}))},
      {"query",
       request_of("rows"s, query_request{prop("n") > 0 || !prop("a").has("b"), {{"n"}, 3}})},
      {"get_many", request_of("rows"s, std::vector<entity_key>{{"p", "r"}})},
      {"view", request_of("rows"s, "view"s, view_query{{1, "a"}})},
      {"split", request_of("rows"s, range_key("q", 0))},
  };
  {
    const raw_socket line = greeted(served);
    std::map<errc, int> seen;
    for (int round = 0; round < 3000; ++round) {
      auto [name, request] = samples[random() % samples.size()];
      request[random() % request.size()] = static_cast<char>(random() >> (random() % 2 * 62));
      ++seen[raw_call(line, name, request).error().code()];
    }
    BOOST_TEST(seen[errc::ok] > 0);
    BOOST_TEST(seen[errc::corruption] > 0);
    BOOST_TEST(seen[errc::outcome_unknown] == 0);
    const std::vector<entity_key> many(300'000);
    BOOST_TEST(fails_with(raw_call(line, "get_many", request_of("rows"s, many)),
                          errc::invalid_argument, "items"));
  }
  check_still_serves();
}

BOOST_AUTO_TEST_CASE(times_and_durations_at_the_ends_of_their_range_are_answered) {
  rows.enable_feed().value();
  rows.create_index("by_n", {.on = {"n"}}).value();
  rows.insert({"p", "changed"}).value();
  {
    const raw_socket line = greeted(served);
    for (const std::int64_t count : {INT64_MIN, std::int64_t{-1}, INT64_MAX}) {
      const std::chrono::milliseconds span(count);
      const datetime time{ticks(count)};
      const auto code_of = [&](std::string_view name, const auto&... arguments) {
        return raw_call(line, name, request_of("rows"s, arguments...)).error().code();
      };
      BOOST_TEST(code_of("set_feed", std::optional(span)) == errc::invalid_argument);
      BOOST_TEST(code_of("set_expiry", expiry_rule{.age = span}) == errc::invalid_argument);
      BOOST_TEST(code_of("read_changes", feed_query{.wait = span}) == errc::ok);
      BOOST_TEST(code_of("wait_for_index", "by_n"s, etag(time)) == errc::ok);
      BOOST_TEST(code_of("explain", query_request{prop("Timestamp") > time, {}}) == errc::ok);
      BOOST_TEST(code_of("commit", transaction().insert({"p", "t", {{"t", time}}})) ==
                 (count == -1 ? errc::ok : errc::invalid_value));
      const request_envelope<std::tuple<std::string, filter>> timed{
          std::chrono::microseconds(count), {"rows", {}}};
      BOOST_TEST(raw_call(line, "count", encode(timed)).error() ==
                 (count > 0 ? errc::ok : errc::timed_out));
    }
  }
  check_still_serves();
}

BOOST_AUTO_TEST_CASE(a_client_refuses_a_call_that_no_server_would_take) {
  const table seen = store::connect(served.address())->open_table("rows").value();
  BOOST_TEST(fails_with(seen.insert({"p", "big", {{"b", binary(17 << 20)}}}),
                        errc::invalid_argument, "at most"));
  BOOST_TEST(seen.count().value() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
