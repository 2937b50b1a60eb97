#include <tablecast/cluster.hpp>

#include "etcd_client.hpp"
#include "etcd_keys.hpp"
#include "local_user.hpp"
#include "network/raw_calls.hpp"
#include "support/etcd_process.hpp"
#include "unique_fd.hpp"

#include <netdb.h>
#include <sys/fsuid.h>
#include <sys/socket.h>

namespace tablecast::testing {
namespace {

constexpr std::uint32_t stranger = 4711;

boost::test_tools::assertion_result is_root(boost::unit_test::test_unit_id /*test*/) {
  boost::test_tools::assertion_result outcome(geteuid() == 0);
  outcome.message() << "only root can act as another user";
  return outcome;
}

/// While this lives, the sockets of this thread, and of the threads that it starts, are that
/// user's.
class acting_as {
 public:
  explicit acting_as(std::uint32_t user) { setfsuid(user); }
  ~acting_as() { setfsuid(geteuid()); }
};

/// Calls `bind` or `connect`. Empty if the machine lacks the address.
std::optional<unique_fd> socket_at(const char* host, const char* port,
                                   decltype(::connect)& attach) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  BOOST_REQUIRE(getaddrinfo(host, port, &hints, &found) == 0);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  unique_fd made(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(made.get(), address->ai_addr, address->ai_addrlen) != 0) return std::nullopt;
  return made;
}

std::string port_of(const unique_fd& bound) {
  sockaddr_in6 address{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof address;
  BOOST_REQUIRE(getsockname(bound.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return std::to_string(ntohs(address.sin6_port));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(local_users, served_store)

BOOST_AUTO_TEST_CASE(the_kernel_names_the_user_of_an_open_socket_and_of_no_closed_one) {
  const std::uint32_t user = geteuid() == 0 ? stranger : geteuid();
  const std::pair<const char*, const char*> cases[] = {{"127.0.0.1", "127.0.0.1"},
                                                       {"::1", "::1"},
                                                       {"127.0.0.1", "::ffff:127.0.0.1"},
                                                       {"::ffff:127.0.0.1", "127.0.0.1"}};
  for (const auto& [bound, dialled] : cases) {
    const auto door = socket_at(bound, "0", ::bind);
    const auto probe = socket_at(dialled, "0", ::bind);
    if (!door || !probe) {
      BOOST_TEST_MESSAGE("skipped, for lack of IPv6: " << dialled << " to " << bound);
      continue;
    }
    BOOST_REQUIRE(::listen(door->get(), 1) == 0);
    for (const int resets : {0, 1}) {
      auto client = (acting_as(user), socket_at(dialled, port_of(*door).c_str(), ::connect));
      const unique_fd accepted(accept4(door->get(), nullptr, nullptr, SOCK_CLOEXEC));
      BOOST_TEST(user_of_peer(accepted.get()).value() == user);
      const linger at_close{resets, 0};
      setsockopt(client.value().get(), SOL_SOCKET, SO_LINGER, &at_close, sizeof at_close);
      client.reset();
      BOOST_TEST(fails_with(check_user(user_of_peer(accepted.get()), {}), errc::forbidden));
    }
  }
}

BOOST_AUTO_TEST_CASE(another_user_is_refused_unless_allowed,
                     *boost::unit_test::precondition(is_root)) {
  const listener closed = listen();
  const listener opened = listen({.allowed_users = {stranger}});
  const auto connect = [](std::uint32_t user, const listener& served) {
    const acting_as other(user);
    return store::connect(served.address());
  };
  BOOST_TEST(fails_with(connect(stranger, closed), errc::forbidden, "--allow-user 4711"));
  BOOST_TEST(fails_with(connect(stranger + 1, opened), errc::forbidden));
  BOOST_TEST(connect(stranger, opened)->open_table("rows")->count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_refusal_is_logged_once_a_minute, *boost::unit_test::precondition(is_root)) {
  std::atomic<int> warnings = 0;
  const auto count = [&](const log_record& record) {
    if (record.event == "connections" && record.message.find("4711") != std::string::npos)
      ++warnings;
  };
  const scratch_directory place;
  const store other = store::open(place.path(), {.log = count}).value();
  const listener served = other.listen({"127.0.0.1:0"}).value();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const acting_as someone(stranger);
    BOOST_TEST(fails_with(store::connect(served.address()), errc::forbidden));
  }
  served.close();
  other.close();
  BOOST_TEST(warnings == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_user_changes_nothing_and_cannot_stay,
                     *boost::unit_test::precondition(is_root)) {
  const listener served = listen({.patience = std::chrono::milliseconds(500)});
  const raw_socket line = (acting_as(stranger), greeted(served));
  BOOST_TEST(
      fails_with(raw_call(line, "drop_table", request_of(std::string("rows"))), errc::forbidden));
  BOOST_TEST(!next_message(line));
  BOOST_TEST(rows.count().value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_node_sends_nothing_to_another_user_who_listens_at_a_nodes_address,
                     *boost::unit_test::precondition(is_root)) {
  const listener impostor = (acting_as(stranger), listen());
  const auto failure_with = [&](const std::vector<std::uint32_t>& allowed) {
    const examples::etcd_process etcd;
    const scratch_directory place;
    const node_options own{
        .name = "a", .etcd = {etcd.url()}, .address = "127.0.0.1:0", .allowed_users = allowed};
    const store node = open_node(place.path(), own, {.log = {}}).value();
    cluster::connect_to_etcd(own)->transact(
        {{}, {cluster::etcd::put(cluster::keys::live_nodes + "b", impostor.address())}});
    BOOST_REQUIRE(eventually([&] { return node.admin().status()->nodes.size() == 2; }));
    result<void> added = node.admin().add_pool({.name = "theirs", .node = "b"});
    node.close();
    return added;
  };
  BOOST_TEST(fails_with(failure_with({}), errc::unavailable, "--allow-user 4711"));
  // This is the impostor's own answer.
  BOOST_TEST(fails_with(failure_with({stranger}), errc::incompatible_format, "does not know"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
