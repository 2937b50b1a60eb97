// The client of an etcd that has three members, of which some die or freeze.

#include "etcd_client.hpp"
#include "support/etcd_cluster.hpp"
#include "support/testing.hpp"

#include <algorithm>
#include <fstream>

namespace tablecast::testing {
namespace {

using cluster::etcd;

/// A log that is appended to as a pool does: each entry moves the head on from the one before.
class etcd_log {
 public:
  explicit etcd_log(const node_options& place) : client_(cluster::connect_to_etcd(place)) {
    BOOST_REQUIRE(eventually([&] { return !run({{}, {etcd::put("head", "0")}}).error(); }));
  }

  etcd& client() const { return *client_; }
  std::size_t length() const { return length_; }

  result<etcd::outcome> run(etcd::transaction asked) const {
    asked.is_repeatable = true;
    return detail::capture<etcd::outcome>([&] { return client_->transact(asked); });
  }

  error try_to_append(const std::string& value = "entry") {
    const std::string next = std::to_string(length_ + 1);
    const auto done = run({{{"head", std::to_string(length_)}},
                           {etcd::put("log/" + next, value), etcd::put("head", next)},
                           {etcd::get("head")}});
    if (!done) return done.error();
    if (!done->succeeded) BOOST_REQUIRE(done->found.at(0).at(0).value == next);
    ++length_;
    return {};
  }

  void append(const std::string& value = "entry") {
    BOOST_REQUIRE(eventually([&] { return !try_to_append(value); }));
  }

  std::vector<etcd::entry> entries() const {
    return client_->transact({{}, {etcd::get_under("log/")}}).found.at(0);
  }

 private:
  std::unique_ptr<etcd> client_;
  std::size_t length_ = 0;
};

/// With a client that asks that member first.
node_options starting_at(const examples::etcd_cluster& members, std::size_t first) {
  std::vector<std::string> urls = members.urls();
  std::swap(urls.front(), urls.at(first));
  return {"a", urls};
}

bool counts(etcd& client, std::size_t all, std::size_t answering) {
  return eventually([&] {
    const auto got = detail::capture<etcd::member_count>([&] { return client.count_members(); });
    return got && got->all == all && got->answering == answering;
  });
}

/// Whether appends come to take less than the 250 ms that it costs to ask a silent member first.
bool appends_without_delay(etcd_log& log) {
  return eventually([&] {
    const auto began = std::chrono::steady_clock::now();
    return !log.try_to_append() &&
           std::chrono::steady_clock::now() - began < std::chrono::milliseconds(250);
  });
}

constexpr const char* no_quorum = "etcd has no leader, or most of its members are down";

}  // namespace

BOOST_AUTO_TEST_SUITE(etcd_quorum)

BOOST_AUTO_TEST_CASE(appends_outlast_any_one_member) {
  examples::etcd_cluster members;
  for (const bool freezes : {false, true}) {
    for (const std::size_t after_leader : {1, 0}) {
      const std::size_t victim = (members.leader() + after_leader) % members.size();
      node_options place = starting_at(members, victim);
      place.etcd_prefix += std::to_string(after_leader) + (freezes ? "frozen/" : "killed/");
      etcd_log log(place);
      log.append();
      freezes ? members.freeze(victim) : members.kill(victim);
      for (int i = 0; i < 10; ++i) log.append();
      BOOST_TEST(appends_without_delay(log));
      BOOST_TEST(counts(log.client(), 3, 2));
      freezes ? members.thaw(victim) : members.start(victim);
      BOOST_TEST(counts(log.client(), 3, 3));
      log.append();
      BOOST_TEST(log.entries().size() == log.length());
    }
  }
}

BOOST_AUTO_TEST_CASE(without_a_quorum_appends_fail_and_say_why) {
  examples::etcd_cluster members;
  const std::size_t survivor = members.leader();
  const std::size_t one = (survivor + 1) % 3;
  const std::size_t other = (survivor + 2) % 3;
  etcd_log log(starting_at(members, survivor));
  const auto append = [&] { return result<void>(log.try_to_append()); };

  members.freeze(one);
  members.freeze(other);
  const auto began = std::chrono::steady_clock::now();
  BOOST_TEST(fails_with(append(), errc::outcome_unknown, no_quorum));
  BOOST_TEST((std::chrono::steady_clock::now() - began < std::chrono::seconds(3)));
  BOOST_TEST(fails_with(log.run({{}, {etcd::get("head")}}), errc::unavailable, no_quorum));

  // Once the survivor has stepped down, no member takes the request.
  members.kill(one);
  members.kill(other);
  BOOST_TEST(counts(log.client(), 3, 0));
  BOOST_TEST(fails_with(append(), errc::unavailable, no_quorum));

  members.start(one);
  log.append();
  BOOST_TEST(log.entries().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_member_counts_once_and_only_if_a_url_reaches_it) {
  const examples::etcd_cluster members;
  const std::string url = members.urls().front();
  BOOST_TEST(counts(*cluster::connect_to_etcd({"a", {url, url}}), 3, 1));
}

BOOST_AUTO_TEST_CASE(compacting_drops_old_values_and_wiping_drops_all) {
  examples::etcd_cluster members;
  etcd_log log({"a", members.urls()});
  etcd::operation old = etcd::get("head");
  old.as_of = log.run({{}, {old}}).value().at;
  log.append();
  BOOST_TEST(log.run({{}, {old}}).value().found.at(0).at(0).value == "0");

  log.client().compact(old.as_of + 1);
  BOOST_TEST(fails_with(log.run({{}, {old}}), errc::unavailable, "compacted"));
  BOOST_CHECK_NO_THROW(log.client().compact(old.as_of + 1));
  BOOST_CHECK_NO_THROW(log.client().compact(old.as_of));
  BOOST_CHECK_THROW(log.client().compact(old.as_of + 100), exception);
  BOOST_TEST(log.entries().size() == 1U);

  members.wipe();
  BOOST_TEST(log.entries().empty());
}

BOOST_AUTO_TEST_CASE(large_entries_go_both_ways_with_and_without_tls) {
  const scratch_directory directory;
  const std::string files = directory.path();
  BOOST_REQUIRE(
      examples::child_process({CERTIFICATE_SCRIPT, files, "127.0.0.1", "node"}).finish() == 0);
  std::string value(std::size_t{1} << 20U, '\0');
  std::ranges::generate(value, [next = 0]() mutable { return static_cast<char>(++next % 251); });
  for (const bool has_tls : {false, true}) {
    const examples::etcd_cluster members(3, has_tls ? files : "");
    node_options place{"a", members.urls()};
    if (has_tls)
      place.etcd_tls = {files + "/node.crt", files + "/node.key", files + "/authority.crt"};
    etcd_log log(place);
    for (int i = 0; i < 16; ++i) log.append(value);
    const std::vector<etcd::entry> read = log.entries();
    BOOST_TEST(std::ranges::count(read, value, &etcd::entry::value) == 16);
    // These end at many places in HTTP/2's frames and in libcurl's buffers.
    for (std::size_t bytes = 0; bytes < 140'000; bytes += 997) {
      const etcd::transaction echo{{},
                                   {etcd::put("echo", value.substr(0, bytes)), etcd::get("echo")}};
      BOOST_TEST((log.client().transact(echo).found.at(1).at(0).value == echo.then[0].value));
    }
    BOOST_TEST(counts(log.client(), 3, 3));
  }
}

BOOST_AUTO_TEST_CASE(a_password_serves_where_the_name_in_the_certificate_is_no_user) {
  const scratch_directory directory;
  const std::string files = directory.path();
  BOOST_REQUIRE(
      examples::child_process({CERTIFICATE_SCRIPT, files, "127.0.0.1", "node"}).finish() == 0);
  const examples::etcd_cluster members(1, files, {"--bcrypt-cost=4"});
  node_options place{"a", members.urls()};
  place.etcd_tls = {files + "/node.crt", files + "/node.key", files + "/authority.crt"};
  const char* const script =
      R"(exec > /dev/null 2>&1; etcdctl "$@" user add root:secret && etcdctl "$@" auth enable)";
  BOOST_REQUIRE(
      examples::child_process({"sh", "-c", script, "sh", "--endpoints=" + place.etcd[0],
                               "--cert=" + files + "/node.crt", "--key=" + files + "/node.key",
                               "--cacert=" + files + "/authority.crt"})
          .finish() == 0);
  const auto read = [&] { cluster::connect_to_etcd(place)->transact({{}, {etcd::get("head")}}); };
  BOOST_TEST(fails_with(detail::capture<void>(read), errc::unavailable, "permission denied"));

  place.etcd_credentials_file = files + "/user";
  std::ofstream(place.etcd_credentials_file) << "root:secret\n";
  etcd_log log(place);
  log.append();
  BOOST_TEST(counts(log.client(), 1, 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
