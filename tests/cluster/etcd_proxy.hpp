#pragma once

#include "support/etcd_process.hpp"
#include "support/loopback_socket.hpp"

#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace tablecast::testing {

using examples::loopback_socket;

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
        relays.emplace_back([this, stop, accepted = front_.accept()] { relay(*accepted, stop); });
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
