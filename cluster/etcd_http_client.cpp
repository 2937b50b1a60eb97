#include "etcd_http_client.hpp"

#include "text.hpp"
#include "tls.hpp"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <sys/socket.h>

#include <algorithm>
#include <fstream>
#include <list>

namespace tablecast::cluster {
namespace {

constexpr std::chrono::milliseconds request_timeout{4000};

/// How long one member may be silent before the next is asked as well.
constexpr std::chrono::milliseconds hedge_delay{250};

/// The body of a login, from USER:PASSWORD.
std::string login_json(std::string_view credentials) {
  const std::size_t colon = credentials.find(':');
  rapidjson::StringBuffer text;
  rapidjson::Writer<rapidjson::StringBuffer> out(text);
  out.StartObject();
  for (const std::string_view each : {std::string_view("name"), credentials.substr(0, colon),
                                      std::string_view("password"), credentials.substr(colon + 1)})
    out.String(each.begin(), static_cast<rapidjson::SizeType>(each.size()));
  out.EndObject();
  return text.GetString();
}

std::string read_credentials(const std::filesystem::path& file) {
  std::ifstream in(file);
  const std::string cause =
      in ? "its first line is not USER:PASSWORD" : std::generic_category().message(errno);
  std::string line;
  std::getline(in, line);
  if (line.ends_with('\r')) line.pop_back();
  if (line.find(':') != std::string::npos) return line;
  throw exception(errc::invalid_argument,
                  fmt::format("cannot read etcd's credentials from {}: {}", file.string(), cause));
}

/// A URL that is not valid is refused by its position, since any part of it may be secret.
member_url parse_url(const std::string& url, std::size_t position) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  if (!parts) throw std::bad_alloc();
  const auto part = [&](CURLUPart wanted, unsigned flags) {
    char* text = nullptr;
    curl_url_get(parts.get(), wanted, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
    return std::string(text != nullptr ? text : "");
  };
  CURLUcode code = curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME);
  std::string credentials = part(CURLUPART_USER, CURLU_URLDECODE);
  if (!credentials.empty()) credentials += ':' + part(CURLUPART_PASSWORD, CURLU_URLDECODE);
  for (const CURLUPart secret : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_OPTIONS}) {
    if (code == CURLUE_OK) code = curl_url_set(parts.get(), secret, nullptr, 0);
  }
  const std::string shown = part(CURLUPART_URL, 0);
  // A password that has a slash in it ends up in the path.
  if (code == CURLUE_OK && shown.find('@') != std::string::npos) code = CURLUE_BAD_LOGIN;
  if (code == CURLUE_OK) return {shown.substr(0, shown.find_last_not_of('/') + 1), credentials};
  throw exception(errc::invalid_argument,
                  fmt::format("etcd's URL number {} is not valid ({}); in a password, write "
                              "characters such as , / @ # and ? as %XX",
                              position, curl_url_strerror(code)));
}

etcd_reply parse_reply(const std::string& text, long status, bool writes) {
  etcd_reply got;
  auto parsed = parse_json(text, json_input::stream);
  if (parsed) got.body = std::move(*parsed);
  const bool has_complaint = !got.complaint().empty();
  if (status == 200 && !has_complaint) {
    got.is_final = static_cast<bool>(parsed);
    if (!got.is_final) got.failure = not_etcd();
    return got;
  }
  const bool is_passing = status == 200 || status == 408 || status >= 500;
  got.is_final = has_complaint && (!is_passing || got.wants_token());
  const errc unsure = writes ? errc::outcome_unknown : errc::unavailable;
  const std::string said =
      has_complaint ? excerpt(got.complaint()) : fmt::format("HTTP status {}", status);
  if (got.says("too large") || got.says("larger than max")) {
    got.failure = {errc::limit_reached, "the change is more than etcd takes at once: " + said};
  } else if (got.says("space exceeded")) {
    // The write that crosses the quota can be applied and still get this answer.
    got.failure = {unsure,
                   "etcd has reached its space quota (--quota-backend-bytes); compact and "
                   "defragment it, and disarm its NOSPACE alarm"};
  } else if (got.wants_token()) {
    got.failure = {errc::unavailable, "etcd needs a valid user name and password: " + said};
  } else {
    got.failure = {is_passing ? unsure : errc::unavailable, "etcd answered with " + said};
  }
  return got;
}

/// One request to one member. Destroying it cancels the request.
class transfer {
 public:
  transfer(CURLM* driver, const member_url& to, const etcd_request& asked, const std::string& token,
           const tls_options& tls)
      : driver_(driver), to_(to), writes_(asked.writes), tls_(tls) {
    if (!handle_) throw std::bad_alloc();
    set(CURLOPT_URL, (to.address + std::string(asked.path)).c_str());
    set(CURLOPT_POSTFIELDS, asked.body.c_str());
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_timeout.count()));
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_PROXY, "");
    // With HTTP/2, a connection that has gone silent would be used again.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    set(CURLOPT_QUICK_EXIT, 1L);  // Cancelling does not wait for the look-up of a name.
#endif
    set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
    set(CURLOPT_PREREQFUNCTION, &before_sending);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_WRITEFUNCTION, &append);
    set(CURLOPT_WRITEDATA, &reply_);
    set(CURLOPT_SSL_CTX_DATA, this);
    if (set(CURLOPT_SSL_CTX_FUNCTION, &set_up_tls) != CURLE_OK && tls.is_set())
      throw exception(errc::unavailable, "TLS to etcd needs a libcurl that uses OpenSSL");
    if (!tls.authority.empty()) {
      // libcurl would otherwise add the system's authorities.
      set(CURLOPT_CAINFO, tls.authority.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!token.empty()) {
      headers_.reset(curl_slist_append(nullptr, ("Authorization: " + token).c_str()));
      set(CURLOPT_HTTPHEADER, headers_.get());
    }
    if (curl_multi_add_handle(driver_, handle_.get()) != CURLM_OK) throw std::bad_alloc();
  }

  ~transfer() { curl_multi_remove_handle(driver_, handle_.get()); }

  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;

  const CURL* handle() const { return handle_.get(); }
  const member_url& to() const { return to_; }

  error lost(std::string_view cause) const {
    return {writes_ && has_sent_ ? errc::outcome_unknown : errc::unavailable,
            fmt::format("cannot reach etcd at {}: {}", to_.address, cause)};
  }

  etcd_reply finish(CURLcode code) const {
    if (code != CURLE_OK) return {lost(cause_.empty() ? curl_easy_strerror(code) : cause_)};
    long status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    return parse_reply(reply_, status, writes_);
  }

 private:
  static std::size_t append(char* bytes, std::size_t /*one*/, std::size_t count, void* reply) {
    static_cast<std::string*>(reply)->append(bytes, count);
    return count;
  }

  /// libcurl's own sockets would stay open in the programs that the host starts.
  static curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* to) {
    return ::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
  }

  /// libcurl sends a request again by itself if a reused connection ends without a reply.
  static int before_sending(void* owner, char* /*ip*/, char* /*own_ip*/, int /*port*/,
                            int /*own_port*/) {
    transfer& self = *static_cast<transfer*>(owner);
    if (!std::exchange(self.has_sent_, true) || !self.writes_) return CURL_PREREQFUNC_OK;
    self.cause_ = "the connection was lost";
    return CURL_PREREQFUNC_ABORT;
  }

  static CURLcode set_up_tls(CURL* /*handle*/, void* context, void* owner) {
    transfer& self = *static_cast<transfer*>(owner);
    const auto done = detail::capture<void>(
        [&] { configure_tls(*static_cast<SSL_CTX*>(context), self.tls_, tls_role::https_client); });
    self.cause_ = done.error().message();
    return done ? CURLE_OK : CURLE_SSL_CERTPROBLEM;
  }

  CURLcode set(CURLoption option, auto setting) {
    return curl_easy_setopt(handle_.get(), option, setting);
  }

  CURLM* const driver_;
  const member_url& to_;
  const bool writes_;
  const tls_options& tls_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::string reply_;
  std::string cause_;  // Set where libcurl's own message would mislead.
  bool has_sent_ = false;
};

}  // namespace

etcd_http_client::etcd_http_client(const node_options& settings)
    : prefix_(settings.etcd_prefix),
      credentials_file_(settings.etcd_credentials_file),
      tls_(settings.etcd_tls) {
  if (settings.etcd.empty()) throw exception(errc::invalid_argument, "a node needs etcd's URL");
  for (const std::string& url : settings.etcd)
    members_.push_back(parse_url(url, members_.size() + 1));
  if (tls_.key.empty()) tls_.key = tls_.certificate;  // One file may hold both.
  // A file that cannot be used should stop the node's start, and not pass for an outage.
  tls_context::load(tls_role::https_client, tls_);
  credentials();
}

void etcd_http_client::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (const driver_ptr& each : drivers_) curl_multi_wakeup(each.get());
}

// The file is read for each login, so that the password can change while the node runs.
std::string etcd_http_client::credentials() const {
  if (!credentials_file_.empty()) return read_credentials(credentials_file_);
  const auto found = std::ranges::find_if(
      members_, [](const member_url& each) { return !each.credentials.empty(); });
  return found == members_.end() ? "" : found->credentials;
}

etcd_reply etcd_http_client::send(const etcd_request& asked) {
  std::unique_lock lock(mutex_);
  std::string token = token_;
  lock.unlock();
  etcd_reply got = route(asked, token);
  if (got.wants_token()) {
    const auto known = detail::capture<std::string>([&] { return credentials(); });
    if (!known) return {{errc::unavailable, known.error().message()}};
    if (known->empty()) return got;
    etcd_reply login = route({"/v3/auth/authenticate", login_json(*known)}, "");
    if (login.failure && !login.says("authentication is not enabled")) return login;
    token = login.body["token"].text;
    got = route(asked, token);
    lock.lock();
    token_ = token;
  } else if (!got.is_final) {
    // An etcd that was restored from a snapshot never answers a token from a later revision.
    lock.lock();
    token_.clear();
  }
  return got;
}

etcd_reply etcd_http_client::route(const etcd_request& asked, const std::string& token) {
  std::size_t member = preferred_;
  if (!asked.writes || members_.size() == 1) return race(asked, token, member, members_.size());
  // A write goes to one member only, so a linearizable read first finds one that has a quorum.
  const etcd_request probe{"/v3/kv/range",
                           fmt::format(R"({{"key":"{}"}})", to_base64(prefix_ + "probe"))};
  etcd_reply probed = race(probe, token, member, members_.size());
  if (probed.failure) return probed;
  return race(asked, token, member, 1);
}

// Asks up to `count` members, starting with `member`, and sets that to the one that answers. The
// next is asked when the last has failed or is slow, and the first final reply wins.
etcd_reply etcd_http_client::race(const etcd_request& asked, const std::string& token,
                                  std::size_t& member, std::size_t count) {
  using clock = std::chrono::steady_clock;
  const std::shared_ptr<CURLM> driver = borrow_driver();
  std::list<transfer> running;
  std::size_t started = 0;
  for (auto next_start = clock::now(); !is_closed_;) {
    if (started < count && clock::now() >= next_start) {
      running.emplace_back(driver.get(), members_[(member + started++) % members_.size()], asked,
                           token, tls_);
      next_start = clock::now() + hedge_delay;
    }
    int unused = 0;
    if (const CURLMcode code = curl_multi_perform(driver.get(), &unused); code != CURLM_OK)
      return {running.back().lost(curl_multi_strerror(code))};
    while (const CURLMsg* done = curl_multi_info_read(driver.get(), &unused)) {
      const auto ended = std::ranges::find(running, done->easy_handle, &transfer::handle);
      etcd_reply got = ended->finish(done->data.result);
      if (got.is_final) preferred_ = member = &ended->to() - members_.data();
      running.erase(ended);
      if (got.is_final || (running.empty() && started == count)) return got;
      next_start = clock::now();
    }
    const auto wait = started < count ? ceil<std::chrono::milliseconds>(next_start - clock::now())
                                      : request_timeout;
    if (wait.count() > 0)
      curl_multi_poll(driver.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr);
  }
  constexpr const char* closed = "the client of etcd is closed";
  return {running.empty() ? error(errc::unavailable, closed) : running.back().lost(closed)};
}

std::shared_ptr<CURLM> etcd_http_client::borrow_driver() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    driver_ptr made(curl_multi_init(), curl_multi_cleanup);
    if (!made) throw exception(errc::unavailable, "cannot start libcurl");
    idle_.push_back(drivers_.emplace_back(std::move(made)).get());
  }
  CURLM* const taken = idle_.back();
  idle_.pop_back();
  lock.unlock();
  return {taken, [this](CURLM* returned) {
            const std::lock_guard relock(mutex_);
            idle_.push_back(returned);
          }};
}

}  // namespace tablecast::cluster
