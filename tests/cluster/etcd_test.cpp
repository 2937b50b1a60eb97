// The client of etcd: what it trusts, what it gives away, and which failures it outlasts.

#include "cluster/etcd_proxy.hpp"
#include "cluster/process_cluster.hpp"
#include "etcd_client.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;
using cluster::etcd;
using words = std::vector<std::string>;

words operator+(words first, const words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// The first line that the command writes, to standard output or standard error.
std::string first_line_of(const words& command) {
  return examples::child_process(words{"sh", "-c", R"(exec "$@" 2>&1)", "sh"} + command)
      .read_line();
}

bool succeeds(const words& command) { return examples::child_process(command).finish() == 0; }

/// Binds a folder over the system's authorities, for one command.
words trusting(const std::string& folder) {
  return {"unshare", "--map-root-user",
          "--mount", "sh",
          "-c",      R"(mount --bind "$0" /etc/ssl/certs && exec "$@")",
          folder};
}

result<void> outcome_of(const std::function<void()>& call) { return detail::capture<void>(call); }

std::chrono::milliseconds time_of(const std::function<void()>& call) {
  const auto began = std::chrono::steady_clock::now();
  call();
  return floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began);
}

std::unique_ptr<etcd> client_of(words urls) {
  return cluster::connect_to_etcd({"a", std::move(urls)});
}

/// Returns once etcd has elected itself.
std::unique_ptr<etcd> ready_client(const node_options& place) {
  auto client = cluster::connect_to_etcd(place);
  BOOST_REQUIRE(eventually([&] { return !outcome_of([&] { client->grant_lease(2s); }).error(); }));
  return client;
}

std::unique_ptr<etcd> ready_client(const examples::etcd_process& server) {
  return ready_client({"a", {server.url()}});
}

etcd::transaction writing(std::string value) { return {{}, {etcd::put("key", std::move(value))}}; }
std::string value_in(etcd& client) {
  return client.transact({{}, {etcd::get("key")}}).found.at(0).at(0).value;
}

void administer(const examples::etcd_process& server, const std::string& path,
                const std::string& body) {
  const loopback_socket line;
  line.connect(server.port());
  line.send("POST /v3/auth/" + path +
            " HTTP/1.0\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  const std::string reply = line.receive();
  BOOST_REQUIRE_MESSAGE(reply.starts_with("HTTP/1.0 200"), reply);
}

struct etcd_client {
  words serve(const std::string& urls) {
    return {TABLECAST_PROGRAM,
            "--store",
            directory.path() / std::to_string(++nodes),
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--log-level",
            "error",
            "--node",
            "a",
            "--etcd",
            urls};
  }

  scratch_directory directory;
  int nodes = 0;
  std::string port = std::to_string(examples::unused_port());
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(etcd_connection, etcd_client)

BOOST_AUTO_TEST_CASE(no_message_has_the_password) {
  const std::string host = "127.0.0.1:" + port;
  const struct {
    words command;
    std::string expected;
  } cases[] = {
      {serve("http://root:secret@" + host), "cannot reach etcd at http://" + host + ":"},
      {serve("root:secret@" + host), "cannot reach etcd at http://" + host + ":"},
      {serve("http://127.0.0.1:secret,secret@" + host), "URL number 1 is not valid"},
      {serve("http://" + host + ",http://" + host + "/secret@a"), "URL number 2 is not valid"},
      {serve("http://" + host) + words{"http://root:secret@" + host}, "http://***@" + host},
  };
  for (const auto& [command, expected] : cases) {
    const std::string said = first_line_of(command);
    BOOST_TEST(said.find(expected) != std::string::npos, said);
    BOOST_TEST(said.find("secret") == std::string::npos, said);
  }
}

BOOST_AUTO_TEST_CASE(sockets_are_closed_on_exec) {
  const examples::etcd_process server;
  const auto client = ready_client(server);
  int found = 0;
  for (const std::filesystem::path& each : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(each.filename());
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    if (getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) != 0 ||
        !server.url().ends_with(":" + std::to_string(ntohs(peer.sin_port)))) {
      continue;
    }
    BOOST_TEST((fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0);
    ++found;
  }
  BOOST_TEST(found == 1);
}

BOOST_AUTO_TEST_CASE(a_given_authority_replaces_those_of_the_system,
                     *boost::unit_test::precondition([](auto /*test*/) {
                       return succeeds(trusting("/tmp") + words{"true"});
                     })) {
  const std::string system = directory.path() / "system";
  const std::string other = directory.path() / "other";
  BOOST_REQUIRE(succeeds({CERTIFICATE_SCRIPT, system, "127.0.0.1"}));
  BOOST_REQUIRE(succeeds({CERTIFICATE_SCRIPT, other}));
  BOOST_REQUIRE(succeeds({"openssl", "rehash", system}));
  std::filesystem::copy(system + "/authority.crt", system + "/ca-certificates.crt");

  const std::string url = "https://127.0.0.1:" + port;
  const std::string peer_url = "http://127.0.0.1:" + std::to_string(examples::unused_port());
  const examples::child_process server(
      {"etcd", "--data-dir=" + (directory.path() / "etcd").string(), "--listen-client-urls=" + url,
       "--advertise-client-urls=" + url, "--listen-peer-urls=" + peer_url,
       "--initial-advertise-peer-urls=" + peer_url, "--initial-cluster=default=" + peer_url,
       "--cert-file=" + system + "/127.0.0.1.crt", "--key-file=" + system + "/127.0.0.1.key",
       "--logger=zap", "--log-outputs=" + (directory.path() / "log").string()});
  node_options place{"a", {url}};
  place.etcd_tls.authority = system + "/authority.crt";
  ready_client(place);

  const std::string refusal =
      first_line_of(trusting(system) + serve(url) + words{"--etcd-ca", other + "/authority.crt"});
  BOOST_TEST(refusal.find("certificate") != std::string::npos, refusal);
  const std::string address = first_line_of(trusting(system) + serve(url));
  BOOST_TEST(address.starts_with("tcp://"), address);
}

BOOST_AUTO_TEST_CASE(a_client_shows_its_certificate_and_refuses_files_that_it_cannot_use) {
  const std::string files = directory.path() / "certificates";
  BOOST_REQUIRE(succeeds({CERTIFICATE_SCRIPT, files, "127.0.0.1", "node"}));
  const std::string url = "https://127.0.0.1:" + port;
  const std::string plain = "http://127.0.0.1:" + std::to_string(examples::unused_port());
  const examples::child_process server(
      {"etcd", "--data-dir=" + (directory.path() / "etcd").string(), "--listen-client-urls=" + url,
       "--advertise-client-urls=" + url, "--listen-peer-urls=" + plain,
       "--initial-advertise-peer-urls=" + plain, "--initial-cluster=default=" + plain,
       "--cert-file=" + files + "/127.0.0.1.crt", "--key-file=" + files + "/127.0.0.1.key",
       "--client-cert-auth", "--trusted-ca-file=" + files + "/authority.crt", "--logger=zap",
       "--log-outputs=" + (directory.path() / "log").string()});
  node_options place{"a", {url}};
  place.etcd_tls = {files + "/node.crt", files + "/node.key", files + "/authority.crt"};
  BOOST_TEST(ready_client(place)->transact(writing("secure")).succeeded);

  place.etcd_tls = {.authority = files + "/authority.crt"};
  BOOST_TEST(fails_with(outcome_of([&] { cluster::connect_to_etcd(place)->alarms(); }),
                        errc::unavailable, "cannot reach"));
  place.etcd_tls.certificate = files + "/absent.crt";
  BOOST_TEST(fails_with(outcome_of([&] { cluster::connect_to_etcd(place); }),
                        errc::invalid_argument, "absent.crt"));
}

BOOST_AUTO_TEST_CASE(a_lease_has_the_ttl_that_etcd_granted) {
  const examples::etcd_process server;
  const auto client = ready_client(server);
  BOOST_TEST(client->grant_lease(1s).ttl.count() == 2);
  const etcd::lease held = client->grant_lease(60s);
  BOOST_TEST(client->keep_alive(held.id).value().count() == 60);
  client->revoke(held.id);
  BOOST_TEST(!client->keep_alive(held.id));
  BOOST_CHECK_NO_THROW(client->revoke(held.id));
}

BOOST_AUTO_TEST_CASE(an_etcd_that_takes_three_seconds_still_works) {
  const examples::etcd_process server;
  const auto direct = ready_client(server);
  const etcd::lease held = direct->grant_lease(60s);
  const etcd_proxy slow(server, [](const std::string& /*request*/) {
    std::this_thread::sleep_for(3s);
    return true;
  });
  const auto client = client_of({slow.url(), slow.url()});
  auto renewed = std::async(std::launch::async, [&] { return client->keep_alive(held.id); });
  auto granted = std::async(std::launch::async, [&] { return client->grant_lease(9s); });
  BOOST_TEST(client->transact(writing("late")).succeeded);
  BOOST_TEST(renewed.get().has_value());
  BOOST_TEST(granted.get().ttl.count() == 9);
  BOOST_TEST(value_in(*direct) == "late");
}

BOOST_AUTO_TEST_CASE(silent_members_do_not_hide_one_that_works) {
  const examples::etcd_process server;
  const etcd::lease held = ready_client(server)->grant_lease(60s);
  loopback_socket mute;
  mute.listen();
  loopback_socket dropping;
  dropping.listen(0);
  const loopback_socket filling_its_backlog;
  filling_its_backlog.connect(dropping.port());

  const std::function<bool(etcd&)> calls[] = {
      [](etcd& client) { return client.transact(writing("found")).succeeded; },
      [](etcd& client) { return value_in(client) == "found"; },
      [](etcd& client) { return client.grant_lease(2s).id != 0; },
      [&](etcd& client) { return client.keep_alive(held.id).has_value(); }};
  for (const auto& call : calls) {
    const auto client = client_of({mute.url(), dropping.url(), server.url()});
    BOOST_TEST(time_of([&] { BOOST_TEST(call(*client)); }).count() < 2000);
  }
  const std::string address = first_line_of(serve(mute.url() + "," + server.url()));
  BOOST_TEST(address.starts_with("tcp://"), address);
}

BOOST_AUTO_TEST_CASE(a_write_whose_reply_is_lost_is_never_sent_again) {
  const examples::etcd_process server;
  const auto direct = ready_client(server);
  std::atomic<int> writes = 0;
  const auto loses_writes = [&](const std::string& request) {
    const bool is_write = request.find("once") != std::string::npos;
    writes += is_write ? 1 : 0;
    return !is_write;
  };
  const etcd_proxy one(server, loses_writes);
  const etcd_proxy other(server, loses_writes);
  const auto client = client_of({one.url(), other.url()});
  BOOST_TEST(
      fails_with(outcome_of([&] { client->transact(writing("once")); }), errc::outcome_unknown));
  BOOST_TEST(writes == 1);
  BOOST_TEST(value_in(*client) == "once");
}

BOOST_AUTO_TEST_CASE(a_repeatable_write_is_one_request_and_goes_to_the_next_member_if_it_is_lost) {
  const examples::etcd_process server;
  ready_client(server);
  std::atomic<int> lost = 0;
  std::atomic<int> answered = 0;
  const etcd_proxy losing(server, [&](const std::string& /*request*/) { return ++lost < 0; });
  const etcd_proxy working(server, [&](const std::string& /*request*/) { return ++answered > 0; });
  etcd::transaction asked = writing("again");
  asked.is_repeatable = true;
  const auto client = client_of({losing.url(), working.url()});
  for (int i = 0; i < 3; ++i) BOOST_TEST(client->transact(asked).succeeded);
  BOOST_TEST(lost == 1);
  BOOST_TEST(answered == 3);

  // The last member to fail was never reached, but the first may have written.
  const auto unlucky = client_of({losing.url(), "http://127.0.0.1:" + port});
  BOOST_TEST(fails_with(outcome_of([&] { unlucky->transact(asked); }), errc::outcome_unknown));
}

BOOST_AUTO_TEST_CASE(a_write_works_at_once_after_etcd_has_restarted) {
  examples::etcd_process server;
  const auto client = ready_client(server);
  for (const int ending : {SIGKILL, SIGTERM}) {
    BOOST_TEST(client->transact(writing("before")).succeeded);
    BOOST_REQUIRE(kill(server.process().id(), ending) == 0);
    server.process().read_line();  // Its output ends when it does.
    server.start();
    ready_client(server);
    BOOST_TEST(client->transact(writing("after")).succeeded);
  }
}

BOOST_AUTO_TEST_CASE(a_transaction_that_is_too_large_is_refused) {
  const examples::etcd_process server;
  const auto client = ready_client(server);
  // etcd itself refuses the first, and its gRPC server the second.
  for (const std::size_t bytes : {1'800'000, 8'000'000}) {
    BOOST_TEST(fails_with(outcome_of([&] { client->transact(writing(repeated("x", bytes))); }),
                          errc::limit_reached));
    BOOST_TEST(client->transact(writing("small")).succeeded);
  }
}

BOOST_AUTO_TEST_CASE(closing_ends_calls_at_once) {
  loopback_socket mute;
  mute.listen();
  const auto client = client_of({mute.url()});
  const auto write = [&] { return outcome_of([&] { client->transact(writing("")); }); };
  auto under_way = std::async(std::launch::async, write);
  const auto accepted = mute.accept();
  BOOST_REQUIRE(accepted->receive().starts_with("PRI * HTTP/2.0"));
  client->close();
  BOOST_TEST(time_of([&] { under_way.wait(); }).count() < 2000);
  BOOST_TEST(fails_with(under_way.get(), errc::outcome_unknown, "closed"));
  BOOST_TEST(fails_with(write(), errc::unavailable, "closed"));
}

BOOST_AUTO_TEST_CASE(a_user_logs_in_and_again_when_the_token_expires) {
  const std::filesystem::path file = directory.path() / "credentials";
  const std::filesystem::path signing_key = directory.path() / "key";
  std::ofstream(signing_key) << "what etcd signs its tokens with";
  const examples::etcd_process server(
      words{"--bcrypt-cost=4",
            "--auth-token=jwt,sign-method=HS256,ttl=2s,priv-key=" + signing_key.string()});
  ready_client(server);
  const auto as = [](const std::string& user, const std::string& url) {
    return user + "@" + url.substr(url.find("127"));
  };
  BOOST_TEST(client_of({as("root:unneeded", server.url())})->transact(writing("open")).succeeded);
  administer(server, "user/add", R"({"name":"root","password":"secret\"@: 1"})");
  administer(server, "role/add", R"({"name":"root"})");
  administer(server, "user/grant", R"({"user":"root","role":"root"})");
  administer(server, "enable", "{}");

  const auto write_as = [&](const std::string& url) {
    return outcome_of([&] { client_of({url})->transact(writing("")); });
  };
  BOOST_TEST(fails_with(write_as(server.url()), errc::unavailable, "user name and password"));
  const result<void> refused = write_as(as("root:secret", server.url()));
  BOOST_TEST(fails_with(refused, errc::unavailable, "authentication failed"));
  BOOST_TEST(refused.error().message().find("secret") == std::string::npos);

  std::atomic<int> logins = 0;
  const etcd_proxy counting(server, [&](const std::string& request) {
    logins += request.find("secret") != std::string::npos ? 1 : 0;
    return true;
  });
  const auto client = client_of({as("root:secret%22%40%3A%201", counting.url())});
  BOOST_TEST(eventually([&] { return client->transact(writing("in")).succeeded && logins >= 2; }));
  const etcd::lease held = client->grant_lease(60s);
  BOOST_TEST(client->keep_alive(held.id).has_value());
  BOOST_TEST(client->alarms().empty());

  const words by_file{"--etcd-credentials-file", file};
  BOOST_TEST(first_line_of(serve(server.url()) + by_file).find(file) != std::string::npos);
  std::ofstream(file) << "root:secret\"@: 1\n";
  const std::string address = first_line_of(serve(server.url() + "," + server.url()) + by_file);
  BOOST_TEST(address.starts_with("tcp://"), address);
}

BOOST_AUTO_TEST_CASE(a_full_etcd_names_its_quota_and_shows_its_alarm) {
  const examples::etcd_process server(words{"--quota-backend-bytes=1000000"});
  const auto client = ready_client(server);
  BOOST_TEST(client->alarms().empty());
  result<void> written;
  BOOST_REQUIRE(eventually([&] {
    written = outcome_of([&] { client->transact(writing(repeated("x", 100'000))); });
    return !written;
  }));
  BOOST_TEST(fails_with(written, errc::outcome_unknown, "space quota"));
  BOOST_TEST(eventually([&] { return client->alarms() == words{"NOSPACE"}; }));
  BOOST_TEST(
      fails_with(outcome_of([&] { client->grant_lease(2s); }), errc::unavailable, "space quota"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
