#include "support/loopback_socket.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <system_error>

namespace tablecast::examples {
namespace {

void demand(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(errno, std::generic_category());
}

/// Calls `bind` or `connect`.
bool succeeds(int (*use)(int, const sockaddr*, socklen_t), int descriptor, std::uint16_t port) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  return use(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

loopback_socket::loopback_socket()
    : loopback_socket(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {}

loopback_socket::loopback_socket(int descriptor) : descriptor_(descriptor) {
  demand(descriptor >= 0);
}

loopback_socket::~loopback_socket() { close(descriptor_); }

void loopback_socket::listen(int backlog) {
  std::random_device entropy;
  do {
    port_ = std::uniform_int_distribution<std::uint16_t>(11'000, 32'000)(entropy);
  } while (!succeeds(bind, descriptor_, port_));
  // Only now, so that the search passes over the ports that `unused_port` has given out.
  const int on = 1;
  demand(setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
  demand(::listen(descriptor_, backlog) == 0);
}

std::unique_ptr<loopback_socket> loopback_socket::accept() const {
  return std::unique_ptr<loopback_socket>(
      new loopback_socket(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC)));
}

bool loopback_socket::try_to_connect(std::uint16_t port) const {
  return succeeds(::connect, descriptor_, port);
}

void loopback_socket::connect(std::uint16_t port) const { demand(try_to_connect(port)); }

bool loopback_socket::is_readable() const {
  pollfd watched{descriptor_, POLLIN, 0};
  return poll(&watched, 1, 2) > 0;
}

bool loopback_socket::send(std::string_view bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
}

std::string loopback_socket::receive() const {
  std::string bytes(64 << 10, '\0');
  bytes.resize(std::max<ssize_t>(recv(descriptor_, bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

// The server's end closes first, which leaves the port in TIME_WAIT.
std::uint16_t unused_port() {
  loopback_socket server;
  server.listen();
  const loopback_socket client;
  client.connect(server.port());
  server.accept().reset();
  return server.port();
}

bool is_listening(std::uint16_t port) { return loopback_socket().try_to_connect(port); }

}  // namespace tablecast::examples
