#include "etcd_transfer.hpp"

#include "text.hpp"
#include "tls.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace tablecast::cluster {
namespace {

/// The length that a reply claims is trusted with this much memory before its bytes come.
constexpr std::size_t reserved_bytes_max = std::size_t{32} << 20U;

/// etcd's gRPC server takes this much more than --max-request-bytes.
constexpr std::size_t long_message_bytes = std::size_t{512} << 10U;

/// libcurl 7.88 reads 32 KiB of HTTP/2 at once. If that does not fit in this buffer, it can
/// overlook the end of the reply and wait for ever.
constexpr long receive_buffer_bytes = 100L << 10U;

/// gRPC's statuses that another member, or a later try, may not give: CANCELLED, UNKNOWN,
/// DEADLINE_EXCEEDED, UNIMPLEMENTED, INTERNAL, UNAVAILABLE and DATA_LOSS.
constexpr std::array passing_statuses{1, 2, 4, 12, 13, 14, 15};

std::optional<std::string_view> value_of(std::string_view name, std::string_view header) {
  if (!header.starts_with(name)) return std::nullopt;
  header = header.substr(0, header.find_last_not_of("\r\n") + 1);
  return header.substr(std::min(header.find_first_not_of(' ', name.size()), header.size()));
}

std::string percent_decoded(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      curl_easy_unescape(nullptr, text.c_str(), 0, nullptr), curl_free);
  return plain ? plain.get() : text;
}

errc unsure(const etcd_request& asked) {
  return asked.writes ? errc::outcome_unknown : errc::unavailable;
}

etcd_reply refusal(int status, std::string complaint, const etcd_request& asked) {
  etcd_reply got{.failure = {}, .complaint = std::move(complaint)};
  const bool is_passing = std::ranges::count(passing_statuses, status) != 0;
  got.is_final = !is_passing || got.wants_token();
  got.is_outage = got.says("no leader") || got.says("timed out") || got.says("leader changed");
  const std::string said =
      got.complaint.empty() ? fmt::format("gRPC status {}", status) : excerpt(got.complaint);
  if (got.says("too large") || got.says("larger than max")) {
    got.failure = {errc::limit_reached, "the change is more than etcd takes at once: " + said};
  } else if (got.says("space exceeded")) {
    // The write that crosses the quota can be applied and still get this answer.
    got.failure = {unsure(asked),
                   "etcd has reached its space quota (--quota-backend-bytes); compact and "
                   "defragment it, and disarm its NOSPACE alarm"};
  } else if (got.wants_token()) {
    got.failure = {errc::unavailable, "etcd needs a valid user name and password: " + said};
  } else {
    // A member looks for its leader before it proposes anything.
    const bool is_undone = !is_passing || (asked.needs_leader && got.says("no leader"));
    got.failure = {is_undone ? errc::unavailable : unsure(asked), "etcd answered with " + said};
  }
  return got;
}

}  // namespace

etcd_transfer::etcd_transfer(CURLM* driver, const std::string& address, const etcd_request& asked,
                             const std::string& token, const tls_options& tls)
    : driver_(driver), address_(address), asked_(asked), tls_(tls) {
  if (!handle_) throw std::bad_alloc();
  set(CURLOPT_URL, fmt::format("{}/etcdserverpb.{}", address, asked.method).c_str());
  set(CURLOPT_POSTFIELDS, asked.message.data());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(asked.message.size()));
  set(CURLOPT_BUFFERSIZE, receive_buffer_bytes);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_PROXY, "");
  choose_protocol();
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  set(CURLOPT_QUICK_EXIT, 1L);  // Cancelling does not wait for the look-up of a name.
#endif
  set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_PREREQFUNCTION, &before_sending);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, &take_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_SSL_CTX_DATA, this);
  if (set(CURLOPT_SSL_CTX_FUNCTION, &set_up_tls) != CURLE_OK && tls.is_set())
    throw exception(errc::unavailable, "TLS to etcd needs a libcurl that uses OpenSSL");
  if (!tls.authority.empty()) {
    // libcurl would otherwise add the system's authorities.
    set(CURLOPT_CAINFO, tls.authority.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  for (const char* each : {"content-type: application/grpc", "te: trailers", "expect:"})
    add_header(each);
  if (asked.needs_leader) add_header("hasleader: true");
  if (!token.empty()) add_header("token: " + token);
  set(CURLOPT_HTTPHEADER, headers_.get());
  start();
}

etcd_transfer::~etcd_transfer() {
  // If the call is unfinished, its connection may have gone silent for good.
  set(CURLOPT_FORBID_REUSE, 1L);
  curl_multi_remove_handle(driver_, handle_.get());
}

void etcd_transfer::add_header(const std::string& line) {
  curl_slist* const first = curl_slist_append(headers_.get(), line.c_str());
  if (first == nullptr) throw std::bad_alloc();
  if (!headers_) headers_.reset(first);
}

// libcurl 7.88 breaks a connection that it reuses for a request "with prior knowledge" of HTTP/2.
// So there a request first tries for a kept connection without that option, and `finish` starts it
// again with the option if there is none.
void etcd_transfer::choose_protocol() {
  const bool is_plain = address_.starts_with("http:");
  may_connect_ = !is_plain || curl_version_info(CURLVERSION_NOW)->version_num >= 0x080000;
  const long version =
      is_plain && may_connect_ ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_2_0;
  if (set(CURLOPT_HTTP_VERSION, version) != CURLE_OK)
    throw exception(errc::unavailable, "etcd's client needs a libcurl that has HTTP/2");
}

void etcd_transfer::start() {
  if (curl_multi_add_handle(driver_, handle_.get()) != CURLM_OK) throw std::bad_alloc();
}

std::optional<etcd_reply> etcd_transfer::finish(CURLcode code) {
  if (code == CURLE_COULDNT_CONNECT && !std::exchange(may_connect_, true)) {
    curl_multi_remove_handle(driver_, handle_.get());
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE));
    set(CURLOPT_FRESH_CONNECT, 1L);
    start();
    return std::nullopt;
  }
  // etcd refuses a message that is too long by resetting the stream, and libcurl may then drop the
  // status. The message's header alone gets the same refusal, and cannot be carried out.
  if (code == CURLE_HTTP2_STREAM && !status_ && asked_.message.size() > long_message_bytes &&
      !std::exchange(sends_only_length_, true)) {
    curl_multi_remove_handle(driver_, handle_.get());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(grpc_header_bytes));
    set(CURLOPT_FRESH_CONNECT, 0L);
    choose_protocol();
    start();
    return std::nullopt;
  }
  if (sends_only_length_ && complaint_.find("larger than max") == std::string::npos)
    return etcd_reply{lost(curl_easy_strerror(CURLE_HTTP2_STREAM))};
  if (status_.value_or(0) != 0) return refusal(*status_, percent_decoded(complaint_), asked_);
  if (code != CURLE_OK) {
    return etcd_reply{.failure = lost(cause_.empty() ? curl_easy_strerror(code) : cause_),
                      .is_outage = code == CURLE_COULDNT_CONNECT};
  }
  long http_status = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &http_status);
  if (http_status != 200) {
    const bool is_passing = http_status == 408 || http_status >= 500;
    return etcd_reply{{is_passing ? unsure(asked_) : errc::unavailable,
                       fmt::format("etcd answered with HTTP status {}", http_status)}};
  }
  if (!status_ || reply_.size() < grpc_header_bytes || grpc_message_size(reply_) != reply_.size())
    return etcd_reply{{unsure(asked_), not_etcd().message()}};
  return etcd_reply{.failure = {}, .is_final = true, .message = std::move(reply_)};
}

error etcd_transfer::lost(std::string_view cause) const {
  return {has_sent_ ? unsure(asked_) : errc::unavailable,
          fmt::format("cannot reach etcd at {}: {}", address_, cause)};
}

// libcurl passes the trailers here as well.
std::size_t etcd_transfer::take_header(char* bytes, std::size_t /*one*/, std::size_t count,
                                       void* owner) {
  etcd_transfer& self = *static_cast<etcd_transfer*>(owner);
  const std::string_view line(bytes, count);
  if (const auto text = value_of("grpc-message:", line)) self.complaint_ = *text;
  if (const auto digits = value_of("grpc-status:", line)) {
    int status = 0;
    if (std::from_chars(digits->begin(), digits->end(), status).ec == std::errc())
      self.status_ = status;
  }
  return count;
}

std::size_t etcd_transfer::take_body(char* bytes, std::size_t /*one*/, std::size_t count,
                                     void* owner) {
  etcd_transfer& self = *static_cast<etcd_transfer*>(owner);
  if (self.reply_.empty() && count >= grpc_header_bytes)
    self.reply_.reserve(std::min(grpc_message_size({bytes, count}), reserved_bytes_max));
  self.reply_.append(bytes, count);
  self.last_progress_ = clock::now();
  return count;
}

// libcurl's own sockets would stay open in the programs that the host starts.
curl_socket_t etcd_transfer::open_socket(void* owner, curlsocktype /*purpose*/, curl_sockaddr* to) {
  if (!static_cast<etcd_transfer*>(owner)->may_connect_) return CURL_SOCKET_BAD;
  return ::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

// libcurl sends a request again by itself if a reused connection ends without a reply.
int etcd_transfer::before_sending(void* owner, char* /*ip*/, char* /*own_ip*/, int /*port*/,
                                  int /*own_port*/) {
  etcd_transfer& self = *static_cast<etcd_transfer*>(owner);
  const bool is_repeat = std::exchange(self.has_sent_, true);
  const bool is_harmless =
      !self.asked_.writes || self.asked_.is_repeatable || self.sends_only_length_;
  if (!is_repeat || is_harmless) return CURL_PREREQFUNC_OK;
  self.cause_ = "the connection was lost";
  return CURL_PREREQFUNC_ABORT;
}

CURLcode etcd_transfer::set_up_tls(CURL* /*handle*/, void* context, void* owner) {
  etcd_transfer& self = *static_cast<etcd_transfer*>(owner);
  const auto done = detail::capture<void>(
      [&] { configure_tls(*static_cast<SSL_CTX*>(context), self.tls_, tls_role::https_client); });
  self.cause_ = done.error().message();
  return done ? CURLE_OK : CURLE_SSL_CERTPROBLEM;
}

}  // namespace tablecast::cluster
