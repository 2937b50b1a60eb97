#include "systems/mongodb.hpp"

#include "support/example.hpp"
#include "support/loopback_socket.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mongoc/mongoc.h>

#include <thread>

namespace tablecast::bench {
namespace {

using namespace std::chrono_literals;

/// A smart pointer would drop the alignment that `bson_t` has.
class document {
 public:
  explicit document(bson_t* made = bson_new()) : made_(made), owner_(made, bson_destroy) {}
  bson_t* get() const { return made_; }

 private:
  bson_t* made_;
  std::shared_ptr<void> owner_;
};

void check(bool has_worked, const bson_error_t& failure) {
  if (!has_worked) throw std::runtime_error(fmt::format("mongodb: {}", failure.message));
}

document from_json(const std::string& text) {
  bson_error_t failure;
  bson_t* parsed =
      bson_new_from_json(reinterpret_cast<const std::uint8_t*>(text.c_str()), -1, &failure);
  check(parsed != nullptr, failure);
  return document(parsed);
}

document id_of(const entity& row) {
  document key;
  bson_append_utf8(key.get(), "_id", -1, (row.partition_key + '/' + row.row_key).c_str(), -1);
  return key;
}

std::shared_ptr<mongoc_client_pool_t> connect(const std::string& hosts_and_options) {
  static const bool is_initialised = (mongoc_init(), true);
  const std::unique_ptr<mongoc_uri_t, void (*)(mongoc_uri_t*)> uri(
      mongoc_uri_new(("mongodb://" + hosts_and_options).c_str()), mongoc_uri_destroy);
  examples::expect(is_initialised && uri, "the URI is sound");
  return {mongoc_client_pool_new(uri.get()), mongoc_client_pool_destroy};
}

std::shared_ptr<mongoc_client_t> borrow(mongoc_client_pool_t* clients) {
  return {mongoc_client_pool_pop(clients),
          [clients](mongoc_client_t* used) { mongoc_client_pool_push(clients, used); }};
}

void with_collection(mongoc_client_pool_t* clients,
                     const std::function<void(mongoc_collection_t*)>& use) {
  const auto client = borrow(clients);
  const std::shared_ptr<mongoc_collection_t> rows(
      mongoc_client_get_collection(client.get(), "bench", "bench"), mongoc_collection_destroy);
  use(rows.get());
}

document run_command(mongoc_client_pool_t* clients, const std::string& command) {
  document reply;
  bson_t received;
  bson_error_t failure;
  const bool has_worked = mongoc_client_command_simple(
      borrow(clients).get(), "admin", from_json(command).get(), nullptr, &received, &failure);
  bson_concat(reply.get(), &received);
  bson_destroy(&received);
  check(has_worked, failure);
  return reply;
}

}  // namespace

bool mongodb_replica_set::is_installed() {
  return examples::child_process({"sh", "-c", "command -v mongod >/dev/null"}).finish() == 0;
}

mongodb_replica_set::mongodb_replica_set(std::filesystem::path directory)
    : directory_(std::move(directory)) {
  std::vector<std::string> hosts;
  std::vector<std::string> listed;
  for (int id = 0; id < 3; ++id) {
    const std::uint16_t port = examples::unused_port();
    start(port);
    hosts.push_back(fmt::format("127.0.0.1:{}", port));
    listed.push_back(fmt::format(R"({{"_id":{},"host":"{}"}})", id, hosts.back()));
  }
  run_command(connect(hosts[0] + "/?directConnection=true").get(),
              fmt::format(R"({{"replSetInitiate":{{"_id":"bench","members":[{}]}}}})",
                          fmt::join(listed, ",")));
  clients_ = connect(fmt::format("{}/?replicaSet=bench&w=majority&journal=true&maxPoolSize=1024",
                                 fmt::join(hosts, ",")));
  await_all_members();
}

void mongodb_replica_set::start(std::uint16_t port) {
  const std::filesystem::path data = directory_ / std::to_string(port);
  create_directories(data);
  members_[port].emplace(std::vector<std::string>{
      "mongod", "--replSet", "bench", "--bind_ip", "127.0.0.1", "--port", std::to_string(port),
      "--nounixsocket", "--dbpath", data, "--logpath", data / "log", "--logappend", "--quiet"});
  for (int waits = 0; !examples::is_listening(port); ++waits) {
    examples::expect(waits < 600, "mongod starts");
    std::this_thread::sleep_for(100ms);
  }
}

void mongodb_replica_set::await_all_members() const {
  with_collection(clients_.get(), [](mongoc_collection_t* rows) {
    bson_error_t failure;
    check(mongoc_collection_insert_one(rows, from_json("{}").get(),
                                       from_json(R"({"writeConcern":{"w":3}})").get(), nullptr,
                                       &failure),
          failure);
  });
}

std::function<void()> mongodb_replica_set::insert(const entity& row) const {
  const document whole = id_of(row);
  for (const auto& [name, text] : row.properties)
    bson_append_utf8(whole.get(), name.c_str(), -1, text.as<std::string>().c_str(), -1);
  return [clients = clients_.get(), whole] {
    with_collection(clients, [&](mongoc_collection_t* rows) {
      bson_error_t failure;
      check(mongoc_collection_insert_one(rows, whole.get(), nullptr, nullptr, &failure), failure);
    });
  };
}

std::function<void()> mongodb_replica_set::get(const entity& row) const {
  return [clients = clients_.get(), key = id_of(row)] {
    with_collection(clients, [&](mongoc_collection_t* rows) {
      const std::shared_ptr<mongoc_cursor_t> found(
          mongoc_collection_find_with_opts(rows, key.get(), nullptr, nullptr),
          mongoc_cursor_destroy);
      const bson_t* first = nullptr;
      examples::expect(mongoc_cursor_next(found.get(), &first), "the document is found");
    });
  };
}

std::function<void()> mongodb_replica_set::kill_primary() {
  const document greeting = run_command(clients_.get(), R"({"hello":1})");
  bson_iter_t field;
  examples::expect(bson_iter_init_find(&field, greeting.get(), "primary"), "there is a primary");
  const std::string host = bson_iter_utf8(&field, nullptr);
  const auto port = static_cast<std::uint16_t>(std::stoi(host.substr(host.find(':') + 1)));
  members_.at(port).reset();
  return [this, port] { start(port); };
}

}  // namespace tablecast::bench
