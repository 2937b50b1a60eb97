// What stands behind a `listener`.

#include "server.hpp"

#include <tablecast/store.hpp>

#include "local_user.hpp"
#include "log_throttle.hpp"
#include "session.hpp"
#include "transport.hpp"
#include "wire_calls.hpp"

#include <map>

namespace tablecast {
namespace detail {

class server {
 public:
  server(std::shared_ptr<backend> store, const listen_options& settings,
         std::shared_ptr<tls_context> tls, bool is_for_peers)
      : patience_(settings.patience),
        greeting_(basp::server_handshake(api_call_names(), settings.app_identifiers, node_id_)),
        allowed_users_(settings.allowed_users),
        tls_(std::move(tls)),
        where_(endpoint::parse(settings.address)),
        service_(std::move(store),
                 {settings.access, is_for_peers, directory_guard(settings.allowed_directories)}),
        transport_(service_.store->make_transport()(tls_role::server, tls_, settings.patience)) {
    where_.port = transport_->listen(
        where_, [this] { return std::make_shared<connection>(*this); },
        [this](std::string problem) { log_.warn_of_connections(std::move(problem)); });
  }

  ~server() { close(); }

  const endpoint& where() const { return where_; }
  std::size_t calls() const { return service_.calls->open; }

  std::size_t connections() const { return connections_; }

  void reload() const {
    if (tls_) tls_->reload();
  }

  void close() {
    std::call_once(closed_, [&] {
      transport_->stop_listening();
      abandon_sessions();
      service_.calls->reached_zero
          .wait_until(steady_now() + patience_, {}, [&] { return calls() == 0; })
          .get();
      transport_->stop();
    });
  }

 private:
  class connection final : public channel_owner {
   public:
    explicit connection(server& host) : host_(host) {}

    void on_open(const std::shared_ptr<channel>& opened) override {
      line_ = opened;
      refusal_ = host_.refusal_of(*opened);
      if (refusal_) host_.report_refusal(opened->peer(), refusal_);
      refusal_ ? line_->dismiss() : void(++host_.connections_);
      line_->send(host_.greeting_);
    }

    void on_frame(const basp::frame& received) override {
      if (!std::exchange(has_greeted_, true)) return on_greeting(received);
      auto call = basp::call_in(received, host_.node_id_, peer_node_);
      if (!call) return;
      auto respond = [line = line_, path = std::move(call->reply),
                      name = std::string(call->name)](std::string_view reply) {
        if (path.head.destination != 0) line->send(basp::reply_to(path, {name, reply}));
      };
      if (refusal_) return respond(encode_reply<void>(refusal_));
      session_->accept(call->name, std::string(call->body), std::move(respond));
    }

    void on_closed(const error& /*reason*/) override {
      if (line_ && !refusal_) --host_.connections_;
      if (session_) host_.close_session(session_);
    }
    bool wants_more() const override {
      return (!session_ || session_->has_room()) && !line_->is_backed_up();
    }

   private:
    void on_greeting(const basp::frame& received) {
      if (received.head.is != basp::operation::client_handshake)
        throw exception(errc::incompatible_format, "the peer is not a CAF client");
      peer_node_ = received.payload;
      if (refusal_) return;

      session_peer peer{line_->peer(), line_->rights().value(),
                        [line = line_] { return line->when_drained(); }};
      peer.connection = received.head.data;
      // CAF's own client always says 0, and its id may not be unique.
      if (peer.connection != 0) peer.fence = host_.fence_of(peer_node_, peer.connection);
      session_ = host_.open_session(std::move(peer));
    }

    server& host_;
    std::shared_ptr<channel> line_;
    error refusal_;  // The answer to every call of a peer that is not admitted. It has no session.
    std::shared_ptr<session> session_;
    std::string peer_node_;
    bool has_greeted_ = false;
  };

  /// At most once a minute, so that a stranger cannot fill the log.
  void report_refusal(const peer_identity& peer, const error& refusal) {
    if (!refusal_warnings_.try_acquire()) return;
    log_.warn_of_connections("has refused " + peer.address + ": " + refusal.message());
  }

  error refusal_of(const channel& line) const {
    if (tls_) return line.rights().error();
    const error refusal = check_user(line.peer().user, allowed_users_);
    if (!refusal) return {};
    return {refusal.code(), refusal.message() + "; with TLS, a certificate admits any user"};
  }

  std::shared_ptr<session> open_session(session_peer peer) {
    auto opened = std::make_shared<session>(service_, std::move(peer));
    const std::lock_guard lock(mutex_);
    if (is_closing_) opened->abandon();
    sessions_.push_back(opened);
    return opened;
  }

  std::shared_ptr<connection_fence> fence_of(const std::string& node_id, std::uint64_t number) {
    std::erase_if(clients_, [](const auto& each) { return each.second.expired(); });
    auto known = clients_[node_id].lock();
    if (!known) clients_[node_id] = known = std::make_shared<connection_fence>();
    if (known->latest < number) known->latest = number;
    return known;
  }

  void close_session(const std::shared_ptr<session>& ended) {
    const std::lock_guard lock(mutex_);
    if (std::erase(sessions_, ended) > 0) ended->abandon();
  }

  void abandon_sessions() {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    for (const auto& each : sessions_) each->abandon();
  }

  const std::chrono::milliseconds patience_;
  const std::string node_id_ = basp::random_node_id();
  const std::string greeting_;
  const std::vector<std::uint32_t> allowed_users_;
  const std::shared_ptr<tls_context> tls_;
  endpoint where_;
  const service service_;
  const server_log log_{service_.store->hosted()};
  std::map<std::string, std::weak_ptr<connection_fence>> clients_;  // For the transport's thread.

  std::atomic<std::size_t> connections_ = 0;
  std::mutex mutex_;
  std::vector<std::shared_ptr<session>> sessions_;
  bool is_closing_ = false;

  log_throttle refusal_warnings_{std::chrono::minutes(1)};
  const std::unique_ptr<transport> transport_;
  std::once_flag closed_;
};

listener listen_for_peers(std::shared_ptr<backend> node, const listen_options& settings,
                          std::shared_ptr<tls_context> tls) {
  return listener(
      std::make_shared<server>(std::move(node), settings, std::move(tls), /*is_for_peers=*/true));
}

}  // namespace detail

result<listener> store::listen(const listen_options& settings) const {
  if (backend()->is_inherited()) return inherited_error();
  return detail::capture<listener>([&] {
    auto tls = tls_context::load(tls_role::server, settings.tls, settings.access_file);
    return listener(make_fork_safe<detail::server>(backend(), settings, std::move(tls),
                                                   /*is_for_peers=*/false));
  });
}

std::uint16_t listener::port() const { return server_->where().port; }
std::string listener::address() const { return to_string(server_->where()); }
std::size_t listener::connections() const {
  return is_inherited(server_) ? 0 : server_->connections();
}
std::size_t listener::calls() const { return server_->calls(); }
void listener::close() const {
  if (!is_inherited(server_)) server_->close();
}

result<void> listener::reload() const {
  if (is_inherited(server_)) return inherited_error();
  return detail::capture<void>([&] { server_->reload(); });
}

}  // namespace tablecast
