#pragma once

#include <tablecast/cluster.hpp>

#include "json_value.hpp"

#include <curl/curl.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast::cluster {

inline error not_etcd() {
  return {errc::unavailable, "what answers at etcd's URL is not etcd 3.4 or later"};
}

/// The URL of one of etcd's members.
struct member_url {
  std::string address;      ///< Without the user name and the password.
  std::string credentials;  ///< USER:PASSWORD, or empty.
};

struct etcd_request {
  std::string_view path;
  std::string body;
  bool writes = false;  ///< Whether it would do harm to send it twice.
};

struct etcd_reply {
  error failure;
  bool is_final = false;  ///< Whether any other member would say the same.
  json_value body{};

  /// An error in a stream comes with the status 200, inside a member of its own.
  std::string_view complaint() const {
    const json_value& nested = body["error"];
    return (nested.items.empty() ? body : nested)["message"].text;
  }

  bool says(std::string_view words) const {
    return complaint().find(words) != std::string_view::npos;
  }

  bool wants_token() const {
    return says("user name is empty") || says("invalid auth token") || says(" is old");
  }
};

/// Takes requests to etcd's JSON gateway: it picks a member, and logs in. Thread-safe.
class etcd_http_client {
 public:
  /// Throws `errc::invalid_argument` if a URL or a file cannot be used.
  explicit etcd_http_client(const node_options& settings);

  /// Logs in if etcd asks for that. What it has refused for want of a token is safe to repeat.
  etcd_reply send(const etcd_request& asked);

  /// Makes the requests that are under way, and all later ones, fail at once.
  void close();

 private:
  /// A multi handle of libcurl runs one call's transfers, and keeps their sockets for the next.
  using driver_ptr = std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)>;

  std::string credentials() const;
  etcd_reply route(const etcd_request& asked, const std::string& token);
  etcd_reply race(const etcd_request& asked, const std::string& token, std::size_t& member,
                  std::size_t count);
  std::shared_ptr<CURLM> borrow_driver();

  const std::string prefix_;
  const std::filesystem::path credentials_file_;
  tls_options tls_;
  std::vector<member_url> members_;
  std::atomic<std::size_t> preferred_ = 0;  // The member that answered last.
  std::atomic<bool> is_closed_ = false;

  std::mutex mutex_;
  std::string token_;
  std::vector<driver_ptr> drivers_;
  std::vector<CURLM*> idle_;
};

}  // namespace tablecast::cluster
