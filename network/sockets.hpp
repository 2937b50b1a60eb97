#pragma once

// Makes and accepts sockets that no child process inherits. A child would keep the port taken, and
// hide from the peer that we have closed. Asio cannot set close-on-exec as it makes a socket, and
// setting it afterwards races with another thread's fork.
//
// Asio is slow to compile, so only the two files that run sockets include this.

#include "connection_budget.hpp"
#include "local_user.hpp"
#include "log_throttle.hpp"
#include "peer_identity.hpp"
#include "unique_fd.hpp"

#include <fmt/format.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <string>

namespace tablecast {

/// Opens a socket or an acceptor that is closed. Throws `boost::system::system_error`.
void open_socket(auto& socket, const boost::asio::ip::tcp& protocol) {
  unique_fd made(::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (made.get() < 0) throw boost::system::system_error(errno, boost::system::system_category());
  socket.assign(protocol, made.get());
  made.release();
}

/// Ends the connection or the listening, also if a child that has not called `exec` has the socket.
void close_socket(auto& socket) {
  if (socket.is_open()) ::shutdown(socket.native_handle(), SHUT_RDWR);
  boost::system::error_code ignored;
  std::ignore = socket.close(ignored);
}

/// An IPv4-mapped address as the IPv4 address that it stands for.
inline boost::asio::ip::address unmapped(const boost::asio::ip::address& address) {
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address;
  return make_address_v4(boost::asio::ip::v4_mapped, address.to_v6());
}

struct accepted_socket {
  /// Throws `boost::system::system_error`.
  void move_into(auto& socket) {
    socket.assign(remote.protocol(), descriptor.get());
    descriptor.release();
  }

  unique_fd descriptor;
  connection_permit permit;
  boost::asio::ip::tcp::endpoint remote;
  peer_identity peer;
};

/// Accepts connections within the process's budget, and closes further ones at once. It outlasts a
/// shortage of descriptors. Only its constructor may be called outside its loop's thread.
class tcp_acceptor {
 public:
  using tcp = boost::asio::ip::tcp;

  /// `warn` is told of refusals and failures, at most once a minute. Throws
  /// `boost::system::system_error`.
  tcp_acceptor(boost::asio::io_context& loop, const tcp::endpoint& local,
               std::function<void(accepted_socket)> admit, std::function<void(std::string)> warn)
      : socket_(loop), pause_(loop), admit_(std::move(admit)), warn_(std::move(warn)) {
    open_socket(socket_, local.protocol());
    socket_.set_option(tcp::acceptor::reuse_address(true));
    socket_.bind(local);
    socket_.listen();
    socket_.non_blocking(true);
    port_ = socket_.local_endpoint().port();
  }

  std::uint16_t port() const { return port_; }

  void start() {
    if (!socket_.is_open()) return;
    socket_.async_wait(tcp::acceptor::wait_read, [this](error_code /*closed*/) { accept(); });
  }

  void close() {
    close_socket(socket_);
    pause_.cancel();
  }

 private:
  using error_code = boost::system::error_code;

  void accept() {
    if (!socket_.is_open()) return;
    tcp::endpoint remote;
    auto size = static_cast<socklen_t>(remote.capacity());
    unique_fd accepted(::accept4(socket_.native_handle(), remote.data(), &size, SOCK_CLOEXEC));
    const int cause = accepted.get() < 0 ? errno : 0;
    if (cause == EAGAIN) return start();
    if (cause != 0 && cause != ECONNABORTED && cause != EINTR) {
      // Descriptors are short, most likely, and trying again at once would spin.
      report("cannot accept connections: " + std::generic_category().message(cause));
      pause_.expires_after(std::chrono::milliseconds(100));
      return pause_.async_wait([this](error_code /*cancelled*/) { start(); });
    }
    if (cause == 0) hand_over(std::move(accepted), remote);
    // The loop's open connections get their turn first.
    boost::asio::post(socket_.get_executor(), [this] { accept(); });
  }

  void hand_over(unique_fd accepted, const tcp::endpoint& remote) try {
    std::optional<connection_permit> permit = connection_permit::take();
    if (!permit) {
      return report(fmt::format(
          "refuses connections, since the process has {}, which is 3/8 of its limit of open files",
          connection_budget()));
    }
    const auto host = unmapped(remote.address());
    peer_identity peer{host.is_v6() ? fmt::format("[{}]:{}", host.to_string(), remote.port())
                                    : fmt::format("{}:{}", host.to_string(), remote.port())};
    if (host.is_loopback()) peer.user = user_of_peer(accepted.get());
    if (peer.user.error() == errc::unavailable)
      return report("has dropped a connection: " + peer.user.error().message());
    admit_({std::move(accepted), std::move(*permit), remote, std::move(peer)});
  } catch (const std::exception& failure) {
    report(fmt::format("has dropped a connection: {}", failure.what()));
  }

  void report(std::string_view problem) {
    if (warnings_.try_acquire()) warn_(fmt::format("port {} {}", port_, problem));
  }

  tcp::acceptor socket_;
  boost::asio::steady_timer pause_;
  const std::function<void(accepted_socket)> admit_;
  const std::function<void(std::string)> warn_;
  std::uint16_t port_ = 0;
  log_throttle warnings_{std::chrono::minutes(1)};
};

}  // namespace tablecast
