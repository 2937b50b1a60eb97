// The numbers of the fields are those in etcd's rpc.proto and kv.proto.

#include "etcd_client.hpp"

#include "etcd_channel.hpp"

#include <algorithm>
#include <set>

namespace tablecast::cluster {
namespace {

using protozero::pbf_writer;

constexpr std::chrono::seconds status_timeout{1};

// Each of these names the fields of the message that it is named after.
// clang-format off
namespace txn_request { constexpr int compare = 1, success = 2, failure = 3; }
namespace compare { constexpr int target = 2, key = 3, create_revision = 5, value = 7; }
namespace compare_target { constexpr int create = 1, value = 3; }
namespace request_op { constexpr int range = 1, put = 2, delete_range = 3; }
namespace range_request { constexpr int key = 1, end = 2, limit = 3, revision = 4, min_mod = 10; }
namespace put_request { constexpr int key = 1, value = 2, lease = 3; }
namespace response_header { constexpr int member_id = 2, revision = 3; }
namespace txn_response { constexpr int header = 1, succeeded = 2, responses = 3; }
namespace response_op { constexpr int range = 1; }
namespace range_response { constexpr int kvs = 2; }
namespace key_value { constexpr int key = 1, create_revision = 2, value = 5, lease = 6; }
namespace lease_response { constexpr int id = 2, ttl = 3; }
namespace alarm_response { constexpr int alarms = 2; }
namespace alarm_member { constexpr int alarm = 2; }
namespace member_list_response { constexpr int members = 2; }
namespace listed_member { constexpr int id = 1, is_learner = 5; }
namespace status_response { constexpr int header = 1, leader = 4; }
// clang-format on

void encode(pbf_writer fields, const std::string& prefix, const etcd::condition& check) {
  fields.add_bytes(compare::key, prefix + check.key);
  if (const auto* value = std::get_if<std::string>(&check.expected)) {
    fields.add_enum(compare::target, compare_target::value);
    fields.add_bytes(compare::value, *value);
  } else {
    fields.add_enum(compare::target, compare_target::create);
    fields.add_int64(compare::create_revision, std::get<etcd::revision>(check.expected));
  }
}

void encode(pbf_writer choice, const std::string& prefix, const etcd::operation& step) {
  if (step.is == etcd::operation::kind::put) {
    pbf_writer fields(choice, request_op::put);
    fields.add_bytes(put_request::key, prefix + step.key);
    fields.add_bytes(put_request::value, step.value);
    fields.add_int64(put_request::lease, step.lease);
    return;
  }
  // A request to delete starts with the same two fields as one to read.
  const bool is_get = step.is == etcd::operation::kind::get;
  pbf_writer fields(choice, is_get ? request_op::range : request_op::delete_range);
  fields.add_bytes(range_request::key, prefix + step.key);
  if (!step.end.empty()) fields.add_bytes(range_request::end, prefix + step.end);
  if (!is_get) return;
  fields.add_int64(range_request::limit, step.limit);
  fields.add_int64(range_request::revision, step.as_of);
  if (step.changed_after > 0) fields.add_int64(range_request::min_mod, step.changed_after + 1);
}

std::string encode(const std::string& prefix, const etcd::transaction& asked) {
  // Room is made at once, so that a large value is copied only once.
  std::size_t bytes = 1024;
  for (const auto* steps : {&asked.then, &asked.otherwise}) {
    for (const etcd::operation& each : *steps)
      bytes += prefix.size() + each.key.size() + each.value.size() + 32;
  }
  const auto write = [&](pbf_writer& fields) {
    for (const auto& each : asked.when) encode({fields, txn_request::compare}, prefix, each);
    for (const auto& each : asked.then) encode({fields, txn_request::success}, prefix, each);
    for (const auto& each : asked.otherwise) encode({fields, txn_request::failure}, prefix, each);
  };
  return grpc_message(write, bytes);
}

etcd::entry decode_entry(const std::string& prefix, const protobuf_view& fields) {
  return {std::string(fields.bytes(key_value::key)).erase(0, prefix.size()),
          std::string(fields.bytes(key_value::value)), fields.number(key_value::create_revision),
          fields.number(key_value::lease)};
}

/// The requests about leases, and the one to compact, need only their first field.
std::string message_of(std::int64_t number) {
  return grpc_message([&](pbf_writer& fields) { fields.add_int64(1, number); });
}

std::string alarm_name(std::int64_t type) {
  if (type == 1) return "NOSPACE";
  return type == 2 ? "CORRUPT" : std::to_string(type);
}

bool has_writes(const std::vector<etcd::operation>& steps) {
  return std::ranges::any_of(
      steps, [](const auto& each) { return each.is != etcd::operation::kind::get; });
}

class etcd_client final : public etcd {
 public:
  explicit etcd_client(const node_options& settings)
      : prefix_(settings.etcd_prefix), channel_(settings) {}

  outcome transact(const transaction& asked) override {
    const etcd_reply reply = call({.method = "KV/Txn",
                                   .message = encode(prefix_, asked),
                                   .writes = has_writes(asked.then) || has_writes(asked.otherwise),
                                   .is_repeatable = asked.is_repeatable,
                                   .needs_leader = asked.is_repeatable});
    const protobuf_view body = reply.body();
    outcome got{body.number(txn_response::succeeded) != 0,
                body.part(txn_response::header).number(response_header::revision),
                {}};
    for (const protobuf_view& response : body.parts(txn_response::responses)) {
      std::vector<entry>& found = got.found.emplace_back();
      for (const protobuf_view& each : response.part(response_op::range).parts(range_response::kvs))
        found.push_back(decode_entry(prefix_, each));
    }
    if (got.at == 0 || got.found.size() != (got.succeeded ? asked.then : asked.otherwise).size())
      throw exception(not_etcd());
    return got;
  }

  // If two members each grant a lease, the one that nobody renews expires.
  lease grant_lease(std::chrono::seconds wanted) override {
    const etcd_reply reply = call({"Lease/LeaseGrant", message_of(wanted.count())});
    const lease granted{reply.body().number(lease_response::id),
                        std::chrono::seconds(reply.body().number(lease_response::ttl))};
    if (granted.id == 0) throw exception(not_etcd());
    return granted;
  }

  // The method takes a stream, which here ends after one message.
  std::optional<std::chrono::seconds> keep_alive(lease_id id) override {
    const etcd_reply reply = call({"Lease/LeaseKeepAlive", message_of(id)});
    if (reply.body().number(lease_response::id) != id) throw exception(not_etcd());
    const std::chrono::seconds ttl(reply.body().number(lease_response::ttl));
    return ttl.count() > 0 ? std::optional(ttl) : std::nullopt;
  }

  void revoke(lease_id id) override {
    const etcd_reply got = channel_.send({"Lease/LeaseRevoke", message_of(id)});
    if (got.failure && !got.says("lease not found")) throw exception(got.failure);
  }

  std::vector<std::string> alarms() override {
    const etcd_reply reply = call({"Maintenance/Alarm", empty_grpc_message()});
    std::set<std::string> raised;
    for (const protobuf_view& each : reply.body().parts(alarm_response::alarms))
      raised.insert(alarm_name(each.number(alarm_member::alarm)));
    return {raised.begin(), raised.end()};
  }

  // A member lists the others even when it has no quorum.
  member_count count_members() override {
    const etcd_reply listed = call(
        {.method = "Cluster/MemberList", .message = empty_grpc_message(), .is_repeatable = true});
    std::set<std::int64_t> with_leader;
    for (const auto& [position, each] :
         channel_.send_to_all({"Maintenance/Status", empty_grpc_message()}, status_timeout)) {
      const protobuf_view status = each.body();
      const std::int64_t leader = status.number(status_response::leader);
      const std::int64_t own =
          status.part(status_response::header).number(response_header::member_id);
      if (leader != 0) with_leader.insert(own);
      // Any other member would pass each write on to it.
      if (leader == own) channel_.prefer(position);
    }
    member_count count;
    for (const protobuf_view& each : listed.body().parts(member_list_response::members)) {
      if (each.number(listed_member::is_learner) != 0) continue;
      ++count.all;
      count.answering += with_leader.count(each.number(listed_member::id));
    }
    return count;
  }

  void compact(revision before) override {
    const etcd_reply got = channel_.send({"KV/Compact", message_of(before)});
    if (got.failure && !got.says("has been compacted")) throw exception(got.failure);
  }

  void close() override { channel_.close(); }

 private:
  etcd_reply call(const etcd_request& asked) {
    etcd_reply got = channel_.send(asked);
    if (got.failure) throw exception(got.failure);
    return got;
  }

  const std::string prefix_;
  etcd_channel channel_;
};

}  // namespace

std::unique_ptr<etcd> connect_to_etcd(const node_options& settings) {
  return std::make_unique<etcd_client>(settings);
}

}  // namespace tablecast::cluster
