// What stands behind a `listener`.

#include <tablecast/store.hpp>

#include "network/session.hpp"
#include "network/transport.hpp"

#include <map>
#include <set>
#include <thread>

namespace tablecast {
namespace detail {

class server {
 public:
  server(std::shared_ptr<backend> store, const listen_options& settings, bool is_for_peers)
      : patience_(settings.patience),
        where_(endpoint::parse(settings.address)),
        service_(std::move(store), settings.access, is_for_peers),
        transport_(tls_role::server, settings.tls, settings.patience) {
    where_.port = transport_.listen(where_, [this] { return std::make_shared<connection>(*this); });
  }

  ~server() { close(); }

  const endpoint& where() const { return where_; }
  std::size_t calls() const { return *service_.calls; }

  std::size_t connections() const {
    const std::lock_guard lock(mutex_);
    return sessions_.size();
  }

  void close() {
    std::call_once(closed_, [&] {
      transport_.stop_listening();
      abandon_sessions();
      // Replies come from threads that must not wait, so there is nothing better to wait on.
      const auto give_up = deadline::clock::now() + patience_;
      while (calls() > 0 && deadline::clock::now() < give_up) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      transport_.stop();
      service_.workers.stop();
      service_.long_readers.stop();
    });
  }

 private:
  class connection final : public channel_owner {
   public:
    explicit connection(server& host) : host_(host) {}

    void on_open(const std::shared_ptr<channel>& opened) override {
      line_ = opened;
      session_ = host_.open_session([opened] { opened->wait_while_backed_up(); });
      line_->send(host_.greeting_);
    }

    void on_frame(const basp::frame& received) override {
      if (!std::exchange(has_greeted_, true)) return on_greeting(received);
      const auto call = basp::message_in(received);
      if (!call) return;
      session_->accept(call->name, std::string(call->body),
                       [line = line_, head = received.head,
                        name = std::string(call->name)](std::string_view reply) {
                         if (head.source != 0) line->send(basp::reply_to(head, {name, reply}));
                       });
    }

    void on_closed(const error& /*reason*/) override { host_.close_session(session_); }
    bool wants_more() const override { return session_->has_room() && !line_->is_backed_up(); }

   private:
    void on_greeting(const basp::frame& received) {
      if (received.head.is != basp::operation::client_handshake)
        throw exception(errc::incompatible_format, "the peer is not a CAF client");
      if (received.head.data == 0) return;  // CAF's own client, whose id may not be unique.
      session_->belong_to(host_.client_with(std::string(received.payload)), received.head.data);
    }

    server& host_;
    std::shared_ptr<channel> line_;
    std::shared_ptr<session> session_;
    bool has_greeted_ = false;
  };

  std::shared_ptr<session> open_session(std::function<void()> wait_for_room) {
    auto opened = std::make_shared<session>(service_, std::move(wait_for_room));
    const std::lock_guard lock(mutex_);
    if (is_closing_) opened->abandon();
    sessions_.insert(opened);
    return opened;
  }

  std::shared_ptr<client_record> client_with(const std::string& node_id) {
    std::erase_if(clients_, [](const auto& each) { return each.second.expired(); });
    auto known = clients_[node_id].lock();
    if (!known) clients_[node_id] = known = std::make_shared<client_record>();
    return known;
  }

  void close_session(const std::shared_ptr<session>& ended) {
    const std::lock_guard lock(mutex_);
    if (sessions_.erase(ended) > 0) ended->abandon();
  }

  void abandon_sessions() {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
    for (const auto& each : sessions_) each->abandon();
  }

  const std::chrono::milliseconds patience_;
  const std::string greeting_ = basp::server_handshake(session::call_names());
  endpoint where_;
  service service_;
  std::map<std::string, std::weak_ptr<client_record>> clients_;  // For the transport's thread.

  mutable std::mutex mutex_;
  std::set<std::shared_ptr<session>> sessions_;
  bool is_closing_ = false;

  transport transport_;
  std::once_flag closed_;
};

listener listen_for_peers(std::shared_ptr<backend> node, const listen_options& settings) {
  return listener(std::make_shared<server>(std::move(node), settings, /*is_for_peers=*/true));
}

}  // namespace detail

result<listener> store::listen(const listen_options& settings) const {
  return detail::capture<listener>([&] {
    return listener(std::make_shared<detail::server>(backend(), settings, /*is_for_peers=*/false));
  });
}

std::uint16_t listener::port() const { return server_->where().port; }
std::string listener::address() const { return to_string(server_->where()); }
std::size_t listener::connections() const { return server_->connections(); }
std::size_t listener::calls() const { return server_->calls(); }
void listener::close() const { server_->close(); }

}  // namespace tablecast
