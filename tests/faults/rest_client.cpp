#include <tablecast/odata.hpp>

#include "faults/breach.hpp"
#include "faults/client.hpp"
#include "json_value.hpp"
#include "support/signing.hpp"

#include <curl/curl.h>
#include <boost/lexical_cast.hpp>

#include <algorithm>
#include <iterator>

namespace tablecast::testing {
namespace {

/// Azure has no code for most refusals, and a 500 may come after the write.
void check_status(long status, std::string_view reply) {
  const auto fail = [&](errc code) { throw exception(code, std::string(reply)); };
  if (status == 404 && reply.find("ResourceNotFound") != std::string::npos) fail(errc::not_found);
  if (status == 409) fail(errc::already_exists);
  if (status == 412) fail(errc::etag_mismatch);
  if (status == 500) fail(errc::outcome_unknown);
  if (status == 503) fail(errc::unavailable);
  demand(status / 100 == 2, "the gateway answered {}: {}", status, reply);
}

std::string_view after(std::string_view label, std::string_view text) {
  const std::size_t place = text.find(label);
  demand(place != std::string::npos, "the gateway's reply lacks {}: {}", label, text);
  text.remove_prefix(place + label.size());
  return text.substr(0, text.find('\r'));
}

json_value parsed(const std::string& reply) {
  auto json = parse_json(reply);
  demand(static_cast<bool>(json), "the gateway's reply is not JSON: {}", reply);
  return std::move(*json);
}

const json_value& member_of(const json_value& object, std::string_view name,
                            json_value::kind expected) {
  const json_value& member = object[name];
  demand(member.is == expected, "the gateway's reply lacks {}, or gives it the wrong type", name);
  return member;
}

entity entity_in(const json_value& json) {
  using kind = json_value::kind;
  entity found(member_of(json, "PartitionKey", kind::string).text,
               member_of(json, "RowKey", kind::string).text);
  found.etag = etag::parse(member_of(json, "odata.etag", kind::string).text).value();
  found["n"] = boost::lexical_cast<std::int32_t>(member_of(json, "n", kind::number).text);
  return found;
}

std::string path_of(const std::string& partition_key, const std::string& row_key) {
  return fmt::format("{}(PartitionKey='{}',RowKey='{}')", shared_table, partition_key, row_key);
}

class gateway_client final : public client {
 public:
  explicit gateway_client(std::uint16_t port)
      : base_(fmt::format("http://127.0.0.2:{}/devstoreaccount1/", port)) {}

  entity get(const std::string& partition_key, const std::string& row_key) override {
    return entity_in(parsed(send(path_of(partition_key, row_key) + "?")));
  }

  std::vector<entity> read_partition(const std::string& partition_key) override {
    const std::string path =
        fmt::format("{}()?$filter=PartitionKey%20eq%20'{}'&", shared_table, partition_key);
    const json_value reply = parsed(send(path));
    const json_value& listed = member_of(reply, "value", json_value::kind::array);
    std::vector<entity> found;
    std::ranges::transform(listed.items, std::back_inserter(found), entity_in);
    return found;
  }

  etag commit(const transaction& group) override {
    std::string body = "--batch\r\nContent-Type: multipart/mixed; boundary=set\r\n\r\n";
    for (const auto& each : group.operations())
      body += "--set\r\nContent-Type: application/http\r\n\r\n" + request_for(each) + "\r\n";
    const std::string reply = send("$batch?", body + "--set--\r\n--batch--\r\n");
    check_status(std::stol(std::string(after("HTTP/1.1 ", reply))), reply);
    if (group.operations()[0].kind == write_kind::erase) return {};
    return etag::parse(after("ETag: ", reply)).value();
  }

 private:
  std::string request_for(const transaction::operation& write) const {
    const write_kind kind = write.kind;
    const entity& target = write.target;
    std::string json =
        fmt::format(R"({{"PartitionKey":"{}","RowKey":"{}")", target.partition_key, target.row_key);
    for (const auto& [name, each] : target.properties) {
      const char* quote = each.type() == value_type::string ? "\"" : "";
      json += fmt::format(R"(,"{0}":{1}{2}{1})", name, quote, odata::to_text(each));
    }
    const std::string rest = "Content-Type: application/json\r\n\r\n" + json + "}";
    const std::string url = base_ + path_of(target.partition_key, target.row_key);
    if (kind == write_kind::insert)
      return fmt::format("POST {}{} HTTP/1.1\r\n{}", base_, shared_table, rest);
    if (kind == write_kind::insert_or_replace)
      return fmt::format("PUT {} HTTP/1.1\r\n{}", url, rest);
    const std::string condition = fmt::format("If-Match: {}\r\n", to_string(target.etag));
    if (kind == write_kind::erase)
      return fmt::format("DELETE {} HTTP/1.1\r\n{}\r\n", url, condition);
    return fmt::format("PUT {} HTTP/1.1\r\n{}{}", url, condition, rest);
  }

  static std::size_t collect(const char* bytes, std::size_t /*one*/, std::size_t count,
                             std::string* reply) {
    reply->append(bytes, count);
    return count;
  }

  std::string send(const std::string& path, const std::string& batch = "") {
    const std::string url = base_ + path + "timeout=5&" + signature_;
    std::string reply;
    CURL* call = handle_.get();
    curl_easy_reset(call);
    curl_easy_setopt(call, CURLOPT_URL, url.c_str());
    curl_easy_setopt(call, CURLOPT_PROXY, "");
    curl_easy_setopt(call, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(call, CURLOPT_TIMEOUT, 10L);
    curl_easy_setopt(call, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(call, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(call, CURLOPT_WRITEDATA, &reply);
    if (!batch.empty()) {
      curl_easy_setopt(call, CURLOPT_POSTFIELDS, batch.c_str());
      // Or curl would send it again when an old connection turns out to be dead.
      curl_easy_setopt(call, CURLOPT_FRESH_CONNECT, 1L);
    }
    if (const CURLcode outcome = curl_easy_perform(call); outcome != CURLE_OK)
      throw exception(errc::outcome_unknown, curl_easy_strerror(outcome));
    long status = 0;
    curl_easy_getinfo(call, CURLINFO_RESPONSE_CODE, &status);
    check_status(status, reply);
    return reply;
  }

  const std::string base_;
  const std::string signature_ = account_signature();
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(),
                                                                    curl_easy_cleanup};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{
      curl_slist_append(nullptr, "Content-Type: multipart/mixed; boundary=batch"),
      curl_slist_free_all};
};

}  // namespace

std::unique_ptr<client> rest_client(std::uint16_t port) {
  return std::make_unique<gateway_client>(port);
}

}  // namespace tablecast::testing
