// What connections may do to each other, and to the process that holds them.

#include "network/raw_calls.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <future>
#include <set>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

/// Every one of these is from the same client.
raw_socket connection_number(char number, const listener& served) {
  static const std::string first = basp::client_handshake();
  constexpr std::size_t number_offset = 15;
  std::string greeting = first;
  greeting[number_offset] = number;
  raw_socket line = raw_socket::connect_to(served.port());
  line.send(greeting);
  return line;
}

result<void> set_n(const raw_socket& line, int n) {
  return raw_call(line, "commit",
                  request_of("rows"s, transaction().insert_or_replace({"p", "r", {{"n", n}}})));
}

std::set<int> inheritable_sockets() {
  std::set<int> found;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(each.path().filename());
    std::error_code gone;
    if (each.is_socket(gone) && fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  }
  return found;
}

/// While this lives, no thread can start, since none can get its stack.
class thread_shortage {
 public:
  thread_shortage() { swap_stack_size(); }
  ~thread_shortage() { swap_stack_size(); }

 private:
  void swap_stack_size() {
    pthread_attr_t defaults;
    pthread_getattr_default_np(&defaults);
    std::size_t before = 0;
    pthread_attr_getstacksize(&defaults, &before);
    pthread_attr_setstacksize(&defaults, std::exchange(other_size_, before));
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
  }

  std::size_t other_size_ = std::size_t{1} << 60;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(connections, served_store)

BOOST_AUTO_TEST_CASE(a_late_write_from_a_lost_connection_does_not_undo_a_newer_one) {
  const listener served = listen();
  const raw_socket lost = connection_number(1, served);
  BOOST_TEST(set_n(lost, 2).error() == errc::ok);
  BOOST_TEST(set_n(connection_number(2, served), 4).error() == errc::ok);
  BOOST_TEST(fails_with(set_n(lost, 3), errc::unavailable, "connected again"));
  BOOST_TEST(rows.count(prop("n") == 4).value() == 1U);
}

BOOST_AUTO_TEST_CASE(caf_nodes_with_the_same_id_do_not_displace_each_other) {
  const listener served = listen();
  const raw_socket one = connection_number(0, served);
  const raw_socket other = connection_number(0, served);
  for (const raw_socket* each : {&one, &other, &one})
    BOOST_TEST(set_n(*each, 2).error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_client_keeps_its_id_and_numbers_its_connections) {
  const raw_socket server = raw_socket::listen();
  auto connecting = std::async([&] { return store::connect(server.address()); });
  std::set<std::string> ids;
  for (const std::uint64_t number : {1, 2}) {
    const raw_socket line = server.accept();
    const auto head = basp::header::decode(line.receive(basp::header_bytes));
    BOOST_TEST(head.data == number);
    ids.insert(line.receive(head.payload_bytes));
    line.send(basp::server_handshake({}));
    BOOST_TEST(next_message(line).has_value());
  }
  BOOST_TEST(ids.size() == 1U);
  BOOST_TEST(fails_with(connecting.get(), errc::unavailable));
}

BOOST_AUTO_TEST_CASE(a_patience_shorter_than_the_peers_heartbeat_does_not_end_a_wait) {
  rows.enable_feed().value();
  const listener patient = listen();
  const listener hasty = listen({.patience = 200ms});
  const auto finishes_a_wait = [](const listener& served, const connect_options& settings) {
    const auto waited = detail::capture<change_page>([&] {
      const table seen = store::connect(served.address(), settings)->open_table("rows").value();
      return seen.read_changes({.wait = 800ms}).value();
    });
    return bool(waited);
  };
  // A busy machine can stall one try for longer than the patience. If a waiting peer were taken for
  // a silent one, every try would fail.
  BOOST_TEST(eventually([&] { return finishes_a_wait(patient, {.patience = 200ms}); }));
  BOOST_TEST(eventually([&] { return finishes_a_wait(hasty, {}); }));
}

BOOST_AUTO_TEST_CASE(other_peers_waits_hold_up_no_write_and_no_get) {
  db.create_table("quiet")->enable_feed().value();
  const listener served = listen();
  const table seen = store::connect(served.address())->open_table("rows").value();
  const std::string wait = encode(
      request_envelope<std::tuple<std::string, feed_query>>{1h, {"quiet", feed_query{.wait = 1h}}});
  std::vector<raw_socket> watchers;
  while (watchers.size() < 32) {
    const raw_socket& line = watchers.emplace_back(greeted(served));
    for (int i = 0; i < 32; ++i) line.send(basp::request(1, {"read_changes", wait}));
  }
  BOOST_REQUIRE(eventually([&] { return served.calls() == 1024; }));
  BOOST_TEST(seen.insert({"p", "new"}).error() == errc::ok);
  BOOST_TEST(seen.get("p", "new").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(a_server_that_cannot_start_a_thread_goes_on_with_those_that_it_has) {
  const listener served = listen();
  const table seen = store::connect(served.address())->open_table("rows").value();
  const raw_socket line = greeted(served);

  const thread_shortage shortage;
  BOOST_TEST(set_n(line, 2).error() == errc::ok);
  std::vector<pending<std::uint64_t>> counts;
  counts.reserve(100);
  for (int i = 0; i < 100; ++i) counts.push_back(seen.async().count());
  for (auto& each : counts) BOOST_TEST(each.wait().value() == 1U);
}

// A child that held them would keep the port taken, and hide from peers that we have gone.
BOOST_AUTO_TEST_CASE(the_hosts_child_processes_inherit_no_socket) {
  const std::set<int> before = inheritable_sockets();
  const listener served = listen();
  const store remote = store::connect(served.address()).value();
  BOOST_TEST(inheritable_sockets() == before);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
