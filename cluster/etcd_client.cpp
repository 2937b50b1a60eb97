// In the gateway's JSON, bytes are base64, 64-bit numbers are strings, and a member that is zero,
// false or empty is left out.

#include "etcd_client.hpp"

#include "json_value.hpp"
#include "text.hpp"
#include "tls.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <fstream>
#include <list>
#include <mutex>
#include <set>

namespace tablecast::cluster {
namespace {

constexpr std::chrono::milliseconds request_timeout{4000};

/// How long one member may be silent before the next is asked as well.
constexpr std::chrono::milliseconds hedge_delay{250};

std::int64_t number_in(const json_value& object, const char* name) {
  const std::string_view digits = object[name].text;
  std::int64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

error not_etcd() {
  return {errc::unavailable, "what answers at etcd's URL is not etcd 3.4 or later"};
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

/// The URL of one of etcd's members.
struct member_url {
  std::string address;      ///< Without the user name and the password.
  std::string credentials;  ///< USER:PASSWORD, or empty.
};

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

class etcd_client final : public etcd {
 public:
  explicit etcd_client(const node_options& settings)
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
    const etcd_reply got = send({"/v3/lease/revoke", fmt::format(R"({{"ID":"{}"}})", id)});
    if (got.failure && !got.says("lease not found")) throw exception(got.failure);
  }

  std::vector<std::string> alarms() override {
    const auto reply = call({"/v3/maintenance/alarm", R"({"action":"GET"})"});
    std::set<std::string> raised;
    for (const json_value& each : reply["alarms"].items) raised.emplace(each["alarm"].text);
    return {raised.begin(), raised.end()};
  }

  void close() override {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    for (const driver_ptr& each : drivers_) curl_multi_wakeup(each.get());
  }

 private:
  /// A multi handle of libcurl runs one call's transfers, and keeps their sockets for the next.
  using driver_ptr = std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)>;

  /// The file is read for each login, so that the password can change while the node runs.
  std::string credentials() const {
    if (!credentials_file_.empty()) return read_credentials(credentials_file_);
    const auto found = std::ranges::find_if(
        members_, [](const member_url& each) { return !each.credentials.empty(); });
    return found == members_.end() ? "" : found->credentials;
  }

  json_value call(const etcd_request& asked) {
    etcd_reply got = send(asked);
    if (got.failure) throw exception(got.failure);
    return std::move(got.body);
  }

  /// Logs in if etcd asks for that. What it has refused for want of a token is safe to repeat.
  etcd_reply send(const etcd_request& asked) {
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

  etcd_reply route(const etcd_request& asked, const std::string& token) {
    std::size_t member = preferred_;
    if (!asked.writes || members_.size() == 1) return race(asked, token, member, members_.size());
    // A write goes to one member only, so a linearizable read first finds one that has a quorum.
    const etcd_request probe{"/v3/kv/range",
                             fmt::format(R"({{"key":"{}"}})", to_base64(prefix_ + "probe"))};
    etcd_reply probed = race(probe, token, member, members_.size());
    if (probed.failure) return probed;
    return race(asked, token, member, 1);
  }

  /// Asks up to `count` members, starting with `member`, and sets that to the one that answers. The
  /// next is asked when the last has failed or is slow, and the first final reply wins.
  etcd_reply race(const etcd_request& asked, const std::string& token, std::size_t& member,
                  std::size_t count) {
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

  std::shared_ptr<CURLM> borrow_driver() {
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

}  // namespace

std::unique_ptr<etcd> connect_to_etcd(const node_options& settings) {
  return std::make_unique<etcd_client>(settings);
}

}  // namespace tablecast::cluster
