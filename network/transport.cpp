#include "transport.hpp"

#include "socket_channel.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>

#include <algorithm>
#include <thread>
#include <vector>

namespace tablecast {
namespace {

using namespace std::chrono_literals;
using tcp = boost::asio::ip::tcp;
using boost::system::error_code;

std::shared_ptr<channel_setting> make_setting(tls_role role, std::shared_ptr<const tls_context> tls,
                                              std::chrono::milliseconds patience) {
  if (patience < 100ms || patience > 24h) {
    throw exception(errc::invalid_argument, "patience must be from 100ms to 24h");
  }
  return std::make_shared<channel_setting>(role, patience, std::move(tls));
}

/// Its private functions run on its thread.
class socket_transport final : public transport {
 public:
  explicit socket_transport(std::shared_ptr<channel_setting> setting)
      : setting_(std::move(setting)) {}
  ~socket_transport() override { stop(); }

  std::uint16_t listen(const endpoint& where, owner_factory make_owner,
                       std::function<void(std::string)> warn) override try {
    const tcp::endpoint local =
        *tcp::resolver(setting_->loop).resolve(where.host, std::to_string(where.port)).begin();
    result<void>(check_protected(local)).value();
    make_owner_ = std::move(make_owner);
    acceptor_.emplace(
        setting_->loop, local, [this](accepted_socket accepted) { admit(std::move(accepted)); },
        std::move(warn));
    post([this] { acceptor_->start(); });
    return acceptor_->port();
  } catch (const boost::system::system_error& failure) {
    throw exception(errc::io_error, fmt::format("cannot listen on {}: {}", to_string(where),
                                                failure.code().message()));
  }

  void stop_listening() override {
    post([this] { close_acceptor(); });
  }

  void connect(const endpoint& where, std::shared_ptr<channel_owner> owner) override {
    post([this, where, owner = std::move(owner)] { resolve_and_dial(where, owner); });
  }

  void stop() override {
    std::call_once(stopped_, [&] {
      post([this] {
        is_stopping_ = true;
        close_acceptor();
        for (const auto& each : open_channels()) each->close_once_sent();
      });
      keep_running_.reset();
      thread_.join();
    });
  }

 private:
  void post(std::function<void()> work) { boost::asio::post(setting_->loop, std::move(work)); }

  void close_acceptor() {
    if (acceptor_) acceptor_->close();
  }

  void resolve_and_dial(const endpoint& where, std::shared_ptr<channel_owner> owner) {
    const auto made = add_channel(std::move(owner));
    if (is_stopping_) return made->close("the connection was closed");
    if (made->tls() != nullptr) {
      made->tls()->set_verify_callback(boost::asio::ssl::host_name_verification(where.host));
    }
    resolver_.async_resolve(
        where.host, std::to_string(where.port),
        [this, made](error_code failure, const tcp::resolver::results_type& found) {
          failure ? made->close(failure.message()) : dial(made, found);
        });
  }

  error check_protected(const tcp::endpoint& address) const {
    if (setting_->tls || unmapped(address.address()).is_loopback()) return {};
    return {errc::invalid_argument,
            address.address().to_string() +
                " is not a loopback address, so it needs mutual TLS: give a certificate, its key, "
                "and an authority"};
  }

  void dial(const std::shared_ptr<socket_channel>& made, const tcp::resolver::results_type& found) {
    for (const tcp::endpoint each : found) {
      if (const error refusal = check_protected(each)) made->close(refusal);
    }
    made->connect({found.begin(), found.end()});
  }

  void admit(accepted_socket accepted) {
    if (open_channels().size() < limits::connections_max)
      add_channel(make_owner_())->take_over(std::move(accepted));
  }

  std::shared_ptr<socket_channel> add_channel(std::shared_ptr<channel_owner> owner) {
    std::erase_if(channels_, [](const auto& each) { return each.expired(); });
    auto made = std::make_shared<socket_channel>(setting_, std::move(owner));
    channels_.emplace_back(made);
    made->watch();
    return made;
  }

  std::vector<std::shared_ptr<socket_channel>> open_channels() const {
    std::vector<std::shared_ptr<socket_channel>> open;
    for (const auto& each : channels_) {
      if (auto held = each.lock(); held && !held->is_closed()) open.push_back(std::move(held));
    }
    return open;
  }

  const std::shared_ptr<channel_setting> setting_;
  std::optional<tcp_acceptor> acceptor_;
  tcp::resolver resolver_{setting_->loop};
  owner_factory make_owner_;
  std::vector<std::weak_ptr<socket_channel>> channels_;
  bool is_stopping_ = false;

  std::once_flag stopped_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running_{
      setting_->loop.get_executor()};
  std::thread thread_{[this] { setting_->loop.run(); }};
};

}  // namespace

std::unique_ptr<transport> make_socket_transport(tls_role role,
                                                 std::shared_ptr<const tls_context> tls,
                                                 std::chrono::milliseconds patience) try {
  return std::make_unique<socket_transport>(make_setting(role, std::move(tls), patience));
} catch (const boost::system::system_error& failure) {
  throw exception(errc::io_error, "cannot use the network: " + failure.code().message());
}

}  // namespace tablecast
