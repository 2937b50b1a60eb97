#pragma once

#include "support/etcd_process.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace tablecast::testing {

/// A socket on loopback. Tests use it from several threads, so it throws on a failure.
class loopback_socket {
 public:
  explicit loopback_socket(int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))
      : descriptor_(descriptor) {}
  ~loopback_socket() { close(descriptor_); }
  loopback_socket(const loopback_socket&) = delete;

  int descriptor() const { return descriptor_; }
  std::uint16_t port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

  /// The kernel accepts one connection more than the backlog, and then drops all packets.
  void listen(int backlog = 64) {
    const int on = 1;
    setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    with_address(::bind, port_ = examples::unused_port());
    if (::listen(descriptor_, backlog) != 0) throw std::runtime_error("cannot listen");
  }

  void connect(std::uint16_t port) const { with_address(::connect, port); }

  bool is_readable() const {
    pollfd watched{descriptor_, POLLIN, 0};
    return poll(&watched, 1, 2) > 0;
  }

  bool send(std::string_view bytes) const {
    return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }

  /// Empty at the end.
  std::string receive() const {
    std::string bytes(64 << 10, '\0');
    bytes.resize(std::max<ssize_t>(recv(descriptor_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  void with_address(auto call, std::uint16_t port) const {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    if (call(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      throw std::system_error(errno, std::generic_category());
  }

  int descriptor_;
  std::uint16_t port_ = 0;
};

/// Stands in front of etcd, and calls `lets_reply` before it passes on each request. If that
/// returns false, etcd still gets the request, but the connection ends in place of the reply.
class etcd_proxy {
 public:
  etcd_proxy(const examples::etcd_process& behind,
             std::function<bool(const std::string&)> lets_reply)
      : target_(behind.port()), lets_reply_(std::move(lets_reply)) {
    front_.listen();
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::vector<std::jthread> relays;
      while (!stop.stop_requested()) {
        if (!front_.is_readable()) continue;
        const int accepted = accept4(front_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
        relays.emplace_back([this, stop, accepted] { relay(loopback_socket(accepted), stop); });
      }
    });
  }

  std::string url() const { return front_.url(); }

 private:
  void relay(const loopback_socket& client, const std::stop_token& stop) const {
    const loopback_socket server;
    server.connect(target_);
    for (bool replies = true; !stop.stop_requested();) {
      if (client.is_readable()) {
        const std::string request = client.receive();
        if (request.empty()) return;
        replies = lets_reply_(request) && replies;
        server.send(request);
      }
      if (server.is_readable() && !(replies && client.send(server.receive()))) return;
    }
  }

  const std::uint16_t target_;
  const std::function<bool(const std::string&)> lets_reply_;
  loopback_socket front_;
  std::jthread acceptor_;
};

}  // namespace tablecast::testing
