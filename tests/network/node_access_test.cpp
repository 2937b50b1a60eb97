// Who can do what at a cluster's nodes.

#include <tablecast/cluster.hpp>

#include "network/peers.hpp"
#include "socket_link.hpp"
#include "support/etcd_process.hpp"
#include "wire_calls.hpp"

#include <future>

namespace tablecast::testing {
namespace {

constexpr std::string_view nodes_and_clients = R"(clients = [
  {name = "127.0.0.1", allow = "node"},
  {name = "boss", allow = "administer"},
  {name = "client", allow = "write", tables = ["rows"]}])";

/// The supervisor is a. Both allow the directory "shared", and each also one with its own name.
struct secured_cluster {
  ~secured_cluster() {
    b.close();
    a.close();
  }

  result<cluster_node> open(const std::string& name, const options& settings) const {
    return open_node(disk / "nodes" / name,
                     {.name = name,
                      .etcd = {etcd.url()},
                      .address = "127.0.0.1:0",
                      .tls = ours.of("127.0.0.1"),
                      .allowed_directories = {disk / "shared", disk / name},
                      .access_file = access_file},
                     settings);
  }

  /// Sends a call with no arguments.
  error call_raw(const tls_options& tls, const std::string& name) const {
    constexpr std::chrono::seconds patience(5);
    detail::socket_link line(
        a.address(),
        make_socket_transport(tls_role::client, tls_context::load(tls_role::client, tls), patience),
        patience, detail::socket_link::to_server);
    std::promise<result<std::string>> reply;
    line.send(detail::outgoing_call::for_bytes(
        name, detail::call_kind::short_read, "", deadline::clock::now() + std::chrono::minutes(1),
        [&](result<std::string> bytes) { reply.set_value(std::move(bytes)); }));
    const result<std::string> bytes = reply.get_future().get();
    line.close();
    return decode_reply<void>(bytes.value()).error();
  }

  examples::etcd_process etcd;
  scratch_directory scratch;
  std::filesystem::path disk = scratch.path();
  certificates ours;
  std::filesystem::path access_file = ours.access_file(nodes_and_clients);
  audit_trail audit_of_b;
  cluster_node a = open("a", {}).value();
  cluster_node b = open("b", {.pools = {{"b", disk / "own"}}, .log = audit_of_b.sink()}).value();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(node_access, secured_cluster)

BOOST_AUTO_TEST_CASE(a_client_is_no_node_and_keeps_to_its_tables_on_every_node) {
  a.create_table("secret").value();
  a.create_table("rows", {.pool = "a"}).value();
  const tls_options boss = ours.issue("boss");
  for (const tls_options& each : {ours.of("client"), boss}) {
    for (const char* name : {"backup.step", "direct.pool.create", "node.heartbeat"})
      BOOST_TEST(fails_with(call_raw(each, name), errc::forbidden, "only nodes"));
  }

  const store client = store::connect(b.address(), {ours.of("client")}).value();
  BOOST_TEST(client.open_table("rows")->insert({"p", "r"}).error() == errc::ok);
  BOOST_TEST(fails_with(client.open_table("secret"), errc::forbidden));
  BOOST_TEST(fails_with(client.drop_table("rows"), errc::forbidden));
  auto record = audit_of_b.await(1).at(0);
  BOOST_TEST(record["certificate"] + " " + record["call"] + " " + record["node"] ==
             "client drop_table b");

  ours.access_file(R"(clients = [{name = "*", allow = "administer"}])");
  BOOST_TEST(fails_with(b.reload(), errc::invalid_argument, R"(allow = "node")"));
  ours.access_file("deny = ['client']\n" + std::string(nodes_and_clients));
  b.reload().value();
  BOOST_TEST(fails_with(client.list_tables(), errc::forbidden, "denies"));
}

BOOST_AUTO_TEST_CASE(each_node_keeps_paths_to_its_own_directories) {
  const admin boss = store::connect(a.address(), {ours.issue("boss")})->admin();
  BOOST_TEST(fails_with(boss.backup(disk / "a/backups"), errc::forbidden, "node b"));
  BOOST_TEST(fails_with(boss.backup(disk / "b/backups"), errc::forbidden, "node a"));
  BOOST_TEST((!exists(disk / "a/backups") && !exists(disk / "b/backups")));
  BOOST_TEST(fails_with(boss.add_pool({.name = "more", .directory = disk / "b/pool", .node = "a"}),
                        errc::forbidden, "node a"));
  BOOST_TEST(!exists(disk / "b/pool"));
  BOOST_TEST(boss.add_pool({.name = "more", .directory = disk / "b/pool", .node = "b"}).error() ==
             errc::ok);
  BOOST_TEST(boss.backup(disk / "shared").error() == errc::ok);
}

BOOST_AUTO_TEST_CASE(nodes_dial_each_other_with_the_files_that_they_have_reloaded) {
  const table rows = a.create_table("rows", {.pool = "b"}).value();
  rows.insert({"p", "r"}).value();
  const certificates next;
  copy(
      next.of("client").key.parent_path(), access_file.parent_path(),
      std::filesystem::copy_options::overwrite_existing | std::filesystem::copy_options::recursive);
  a.reload().value();
  BOOST_TEST(fails_with(rows.get("p", "r"), errc::unavailable));
  b.reload().value();
  BOOST_TEST(eventually([&] { return rows.get("p", "r").error() == errc::ok; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace tablecast::testing
