#include "etcd_channel.hpp"

#include "tls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <list>

namespace tablecast::cluster {
namespace {

constexpr std::chrono::milliseconds request_timeout{4000};

/// For all the requests of a repeatable call together.
constexpr std::chrono::milliseconds repeatable_timeout{1500};

/// How long one member may be silent before the next is asked as well.
constexpr std::chrono::milliseconds hedge_delay{250};

constexpr const char* closed = "the client of etcd is closed";

/// From USER:PASSWORD.
etcd_request login_request(const std::string& credentials, bool needs_leader) {
  const std::size_t colon = credentials.find(':');
  return {.method = "Auth/Authenticate",
          .message = grpc_message([&](protozero::pbf_writer& fields) {
            fields.add_string(1, credentials.substr(0, colon));
            fields.add_string(2, credentials.substr(colon + 1));
          }),
          .needs_leader = needs_leader};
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

struct attempt {
  std::size_t member;
  etcd_transfer::clock::time_point deadline;
  std::unique_ptr<etcd_transfer> transfer;
};

/// Removes an attempt that has ended or is overdue, and returns its member and its reply.
std::optional<std::pair<std::size_t, etcd_reply>> take_ended(CURLM* driver,
                                                             std::list<attempt>& running) {
  const auto take = [&](std::list<attempt>::iterator ended, etcd_reply got) {
    const std::size_t member = ended->member;
    running.erase(ended);
    return std::pair(member, std::move(got));
  };
  int unused = 0;
  while (const CURLMsg* done = curl_multi_info_read(driver, &unused)) {
    const auto ended = std::ranges::find(
        running, done->easy_handle, [](const attempt& each) { return each.transfer->handle(); });
    if (auto got = ended->transfer->finish(done->data.result)) return take(ended, std::move(*got));
  }
  // libcurl's own timeout would keep the silent connection for the next call.
  if (running.empty() || etcd_transfer::clock::now() < running.front().deadline)
    return std::nullopt;
  const error late = running.front().transfer->lost(curl_easy_strerror(CURLE_OPERATION_TIMEDOUT));
  return take(running.begin(), {.failure = late, .is_outage = true});
}

void wait_for_sockets(CURLM* driver, etcd_transfer::clock::time_point until) {
  const auto wait = ceil<std::chrono::milliseconds>(until - etcd_transfer::clock::now());
  if (wait.count() > 0)
    curl_multi_poll(driver, nullptr, 0, static_cast<int>(wait.count()), nullptr);
}

}  // namespace

etcd_channel::etcd_channel(const node_options& settings)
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

void etcd_channel::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (const driver_ptr& each : drivers_) curl_multi_wakeup(each.get());
}

// The file is read for each login, so that the password can change while the node runs.
std::string etcd_channel::credentials() const {
  if (!credentials_file_.empty()) return read_credentials(credentials_file_);
  const auto found = std::ranges::find_if(
      members_, [](const member_url& each) { return !each.credentials.empty(); });
  return found == members_.end() ? "" : found->credentials;
}

std::string etcd_channel::token() {
  const std::lock_guard lock(mutex_);
  return token_;
}

void etcd_channel::keep_token(std::string token) {
  const std::lock_guard lock(mutex_);
  token_ = std::move(token);
}

etcd_reply etcd_channel::send(const etcd_request& asked) {
  call state{token()};
  if (asked.is_repeatable) state.deadline = clock::now() + repeatable_timeout;
  etcd_reply got = send_as_user(asked, state);
  if (asked.needs_leader && got.is_outage) {
    got.failure = {got.failure.code(),
                   "etcd has no leader, or most of its members are down: " + got.failure.message()};
  }
  // One member's refusal says nothing of what another has done with the same request.
  if (state.may_have_written && got.failure && got.failure.code() == errc::unavailable)
    got.failure = {errc::outcome_unknown, got.failure.message()};
  return got;
}

std::map<std::size_t, etcd_reply> etcd_channel::send_to_all(const etcd_request& asked,
                                                            std::chrono::milliseconds limit) {
  call state{token(), clock::now() + limit};
  std::map<std::size_t, etcd_reply> replies;
  run(asked, state, {.count = members_.size()}, [&](std::size_t member, etcd_reply got) {
    if (!got.failure) replies.emplace(member, std::move(got));
    return false;
  });
  if (is_closed_) throw exception(errc::unavailable, closed);
  return replies;
}

etcd_reply etcd_channel::send_as_user(const etcd_request& asked, call& state) {
  etcd_reply got = route(asked, state);
  // Without a token, etcd takes the common name in the client's certificate for the user.
  if (got.wants_token() || (state.token.empty() && got.says("permission denied"))) {
    const auto known = detail::capture<std::string>([&] { return credentials(); });
    if (!known) return {{errc::unavailable, known.error().message()}};
    if (known->empty()) return got;
    state.token.clear();
    etcd_reply login = route(login_request(*known, asked.needs_leader), state);
    if (login.failure && !login.says("authentication is not enabled")) return login;
    if (!login.failure) state.token = login.body().bytes(2);
    got = route(asked, state);
    keep_token(state.token);
  } else if (!got.is_final) {
    // An etcd that was restored from a snapshot never answers a token from a later revision.
    keep_token("");
  }
  return got;
}

etcd_reply etcd_channel::route(const etcd_request& asked, call& state) {
  std::size_t member = preferred_;
  if (!asked.writes || asked.is_repeatable || members_.size() == 1)
    return race(asked, state, member, members_.size());
  // A write goes to one member only, so a linearizable read first finds one that has a quorum.
  const etcd_request probe{"KV/Range", grpc_message([&](protozero::pbf_writer& fields) {
                             fields.add_bytes(1, prefix_ + "probe");
                           })};
  etcd_reply probed = race(probe, state, member, members_.size());
  if (probed.failure) return probed;
  return race(asked, state, member, 1);
}

// Asks up to `count` members, starting with `member`, and sets that to the one that answers. The
// first final reply wins. Without one, the last failure is returned.
etcd_reply etcd_channel::race(const etcd_request& asked, call& state, std::size_t& member,
                              std::size_t count) {
  etcd_reply last{{errc::unavailable, closed}};
  run(asked, state, {member, count, hedge_delay}, [&](std::size_t from, etcd_reply got) {
    if (got.is_final) {
      preferred_ = member = from;
    } else if (!is_closed_) {
      got.is_outage = got.is_outage || last.is_outage;
    }
    last = std::move(got);
    return last.is_final;
  });
  return last;
}

// The next member is asked when one has failed, or the last is slow.
void etcd_channel::run(const etcd_request& asked, call& state, turns order,
                       const reply_handler& take) {
  const std::shared_ptr<CURLM> driver = borrow_driver();
  std::list<attempt> running;
  std::size_t started = 0;
  bool has_failed = false;
  const auto next_start = [&] {
    if (started == order.count || (started > 0 && clock::now() >= state.deadline))
      return clock::time_point::max();
    if (has_failed || running.empty()) return clock::now();
    return running.back().transfer->last_progress() + order.delay;
  };
  const char* cause = closed;
  while (!is_closed_) {
    if (const auto due = next_start(); due <= clock::now()) {
      const std::size_t member = (order.first + started++) % members_.size();
      running.push_back({member, std::min(clock::now() + request_timeout, state.deadline),
                         std::make_unique<etcd_transfer>(driver.get(), members_[member].address,
                                                         asked, state.token, tls_)});
      has_failed = false;
    }
    if (running.empty()) return;
    int unused = 0;
    if (const CURLMcode code = curl_multi_perform(driver.get(), &unused); code != CURLM_OK) {
      cause = curl_multi_strerror(code);
      break;
    }
    while (auto ended = take_ended(driver.get(), running)) {
      state.note(ended->second.failure);
      has_failed = true;
      if (!take(ended->first, std::move(ended->second))) continue;
      for (const attempt& each : running)
        state.note(each.transfer->lost("another member answered"));
      return;
    }
    if (!running.empty())
      wait_for_sockets(driver.get(), std::min(next_start(), running.front().deadline));
  }
  for (const attempt& each : running) {
    const error failure = each.transfer->lost(cause);
    state.note(failure);
    take(each.member, {failure});
  }
}

std::shared_ptr<CURLM> etcd_channel::borrow_driver() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    driver_ptr made(curl_multi_init(), curl_multi_cleanup);
    if (!made) throw exception(errc::unavailable, "cannot start libcurl");
    // With one call on each connection, cancelling a call can close its connection.
    curl_multi_setopt(made.get(), CURLMOPT_PIPELINING, static_cast<long>(CURLPIPE_NOTHING));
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
