#pragma once

#include <tablecast/network.hpp>
#include <tablecast/result.hpp>

#include "grpc_message.hpp"

#include <curl/curl.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tablecast::cluster {

struct etcd_request {
  std::string_view method;  ///< As in "KV/Txn".
  std::string message;      ///< From `grpc_message`.
  bool writes = false;      ///< Whether a caller must know if it may have been carried out.
  /// Whether it is hedged even if it writes, and is given up sooner.
  bool is_repeatable = false;
  bool needs_leader = false;  ///< Whether a member that has none refuses it, in place of waiting.
};

struct etcd_reply {
  error failure;
  bool is_final = false;   ///< Whether any other member would say the same.
  bool is_outage = false;  ///< Whether the member is down, silent or without a leader.
  std::string complaint{};
  std::string message{};

  /// Only for a reply that is no failure.
  protobuf_view body() const {
    return protobuf_view(std::string_view(message).substr(grpc_header_bytes));
  }

  bool says(std::string_view words) const { return complaint.find(words) != std::string::npos; }

  bool wants_token() const {
    return says("user name is empty") || says("invalid auth token") || says(" is old");
  }
};

/// One gRPC call to one member, which a multi handle of libcurl drives. Destroying it cancels the
/// call. The arguments must outlive it.
class etcd_transfer {
 public:
  using clock = std::chrono::steady_clock;

  etcd_transfer(CURLM* driver, const std::string& address, const etcd_request& asked,
                const std::string& token, const tls_options& tls);
  ~etcd_transfer();

  etcd_transfer(const etcd_transfer&) = delete;
  etcd_transfer& operator=(const etcd_transfer&) = delete;

  const CURL* handle() const { return handle_.get(); }

  /// When it began, or when the last part of its reply came.
  clock::time_point last_progress() const { return last_progress_; }

  /// For when libcurl says that it is done. Empty if it has been started again.
  std::optional<etcd_reply> finish(CURLcode code);

  /// The failure of a call that gets no reply.
  error lost(std::string_view cause) const;

 private:
  static std::size_t take_header(char* bytes, std::size_t one, std::size_t count, void* owner);
  static std::size_t take_body(char* bytes, std::size_t one, std::size_t count, void* owner);
  static curl_socket_t open_socket(void* owner, curlsocktype purpose, curl_sockaddr* to);
  static int before_sending(void* owner, char* ip, char* own_ip, int port, int own_port);
  static CURLcode set_up_tls(CURL* handle, void* context, void* owner);

  CURLcode set(CURLoption option, auto setting) {
    return curl_easy_setopt(handle_.get(), option, setting);
  }

  void add_header(const std::string& line);
  void choose_protocol();
  void start();

  CURLM* const driver_;
  const std::string& address_;
  const etcd_request& asked_;
  const tls_options& tls_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  clock::time_point last_progress_ = clock::now();
  bool may_connect_ = true;
  bool has_sent_ = false;
  bool sends_only_length_ = false;
  std::string cause_;  // Set where libcurl's own message would mislead.
  std::optional<int> status_;
  std::string complaint_;
  std::string reply_;
};

}  // namespace tablecast::cluster
