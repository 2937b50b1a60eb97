// In the gateway's JSON, bytes are base64, 64-bit numbers are strings, and a member that is zero,
// false or empty is left out.

#include "etcd_client.hpp"

#include "etcd_http_client.hpp"
#include "text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace tablecast::cluster {
namespace {

std::int64_t number_in(const json_value& object, const char* name) {
  const std::string_view digits = object[name].text;
  std::int64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

std::string bytes_in(const json_value& object, const char* name) {
  if (auto bytes = from_base64(object[name].text)) return std::move(*bytes);
  throw exception(not_etcd());
}

std::string to_json(const std::string& prefix, const etcd::condition& check) {
  const auto* value = std::get_if<std::string>(&check.expected);
  return fmt::format(R"({{"key":"{}","result":"EQUAL",{}}})", to_base64(prefix + check.key),
                     value != nullptr
                         ? fmt::format(R"("target":"VALUE","value":"{}")", to_base64(*value))
                         : fmt::format(R"("target":"CREATE","create_revision":"{}")",
                                       std::get<etcd::revision>(check.expected)));
}

std::string to_json(const std::string& prefix, const etcd::operation& step) {
  std::string keys = fmt::format(R"("key":"{}")", to_base64(prefix + step.key));
  if (!step.end.empty()) keys += fmt::format(R"(,"range_end":"{}")", to_base64(prefix + step.end));
  if (step.is == etcd::operation::kind::erase)
    return fmt::format(R"({{"request_delete_range":{{{}}}}})", keys);
  if (step.is == etcd::operation::kind::put) {
    return fmt::format(R"({{"request_put":{{{},"value":"{}","lease":"{}"}}}})", keys,
                       to_base64(step.value), step.lease);
  }
  return fmt::format(
      R"({{"request_range":{{{},"min_mod_revision":"{}","revision":"{}","limit":"{}"}}}})", keys,
      step.changed_after > 0 ? step.changed_after + 1 : 0, step.as_of, step.limit);
}

template <class T>
std::string to_json(const std::string& prefix, const std::vector<T>& list) {
  std::vector<std::string> items;
  items.reserve(list.size());
  for (const T& each : list) items.push_back(to_json(prefix, each));
  return fmt::format("[{}]", fmt::join(items, ","));
}

bool has_writes(const std::vector<etcd::operation>& steps) {
  return std::ranges::any_of(
      steps, [](const auto& each) { return each.is != etcd::operation::kind::get; });
}

class etcd_client final : public etcd {
 public:
  explicit etcd_client(const node_options& settings)
      : prefix_(settings.etcd_prefix), http_(settings) {}

  outcome transact(const transaction& asked) override {
    const auto reply = call(
        {"/v3/kv/txn",
         fmt::format(R"({{"compare":{},"success":{},"failure":{}}})", to_json(prefix_, asked.when),
                     to_json(prefix_, asked.then), to_json(prefix_, asked.otherwise)),
         has_writes(asked.then) || has_writes(asked.otherwise)});
    outcome got{reply["succeeded"].text == "true", number_in(reply["header"], "revision"), {}};
    for (const json_value& response : reply["responses"].items) {
      std::vector<entry>& found = got.found.emplace_back();
      for (const json_value& each : response["response_range"]["kvs"].items) {
        found.push_back({bytes_in(each, "key").erase(0, prefix_.size()), bytes_in(each, "value"),
                         number_in(each, "create_revision"), number_in(each, "lease")});
      }
    }
    if (got.at == 0 || got.found.size() != (got.succeeded ? asked.then : asked.otherwise).size())
      throw exception(not_etcd());
    return got;
  }

  // If two members each grant a lease, the one that nobody renews expires.
  lease grant_lease(std::chrono::seconds wanted) override {
    const auto reply = call({"/v3/lease/grant", fmt::format(R"({{"TTL":"{}"}})", wanted.count())});
    if (number_in(reply, "ID") == 0) throw exception(not_etcd());
    return {number_in(reply, "ID"), std::chrono::seconds(number_in(reply, "TTL"))};
  }

  std::optional<std::chrono::seconds> keep_alive(lease_id id) override {
    const auto reply = call({"/v3/lease/keepalive", fmt::format(R"({{"ID":"{}"}})", id)});
    if (reply["result"].items.empty()) throw exception(not_etcd());
    const std::chrono::seconds ttl(number_in(reply["result"], "TTL"));
    return ttl.count() > 0 ? std::optional(ttl) : std::nullopt;
  }

  void revoke(lease_id id) override {
    const etcd_reply got = http_.send({"/v3/lease/revoke", fmt::format(R"({{"ID":"{}"}})", id)});
    if (got.failure && !got.says("lease not found")) throw exception(got.failure);
  }

  std::vector<std::string> alarms() override {
    const auto reply = call({"/v3/maintenance/alarm", R"({"action":"GET"})"});
    std::set<std::string> raised;
    for (const json_value& each : reply["alarms"].items) raised.emplace(each["alarm"].text);
    return {raised.begin(), raised.end()};
  }

  void close() override { http_.close(); }

 private:
  json_value call(const etcd_request& asked) {
    etcd_reply got = http_.send(asked);
    if (got.failure) throw exception(got.failure);
    return std::move(got.body);
  }

  const std::string prefix_;
  etcd_http_client http_;
};

}  // namespace

std::unique_ptr<etcd> connect_to_etcd(const node_options& settings) {
  return std::make_unique<etcd_client>(settings);
}

}  // namespace tablecast::cluster
