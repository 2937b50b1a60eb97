#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tablecast::examples {

/// A TCP socket on loopback. Failures are `std::system_error`, unless a call returns `bool`.
class loopback_socket {
 public:
  loopback_socket();
  ~loopback_socket();

  loopback_socket(const loopback_socket&) = delete;
  loopback_socket& operator=(const loopback_socket&) = delete;

  std::uint16_t port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

  /// On a port that nothing else uses. The kernel accepts one connection more than the backlog, and
  /// then drops all packets.
  void listen(int backlog = 64);

  std::unique_ptr<loopback_socket> accept() const;

  bool try_to_connect(std::uint16_t port) const;
  void connect(std::uint16_t port) const;

  bool is_readable() const;
  bool send(std::string_view bytes) const;

  /// Empty at the end.
  std::string receive() const;

 private:
  explicit loopback_socket(int descriptor);

  const int descriptor_;
  std::uint16_t port_ = 0;
};

/// A free port of loopback, and not one that the kernel would give to an outgoing connection. For
/// a minute, no other call in any process returns it. Bind it with SO_REUSEADDR, as servers do.
std::uint16_t unused_port();

/// Whether something accepts connections on that port of loopback.
bool is_listening(std::uint16_t port);

}  // namespace tablecast::examples
