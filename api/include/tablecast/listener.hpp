#pragma once

#include <tablecast/result.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace tablecast {

namespace detail {
class server;
}

/// From `store::listen`. It serves until `close`, or until its last copy is gone, and keeps the
/// store open meanwhile. Any thread may use it.
class listener {
 public:
  explicit listener(std::shared_ptr<detail::server> server) : server_(std::move(server)) {}

  std::uint16_t port() const;

  /// For `store::connect`: tcp://HOST:PORT.
  std::string address() const;

  std::size_t connections() const;

  /// Calls that have arrived and not yet ended.
  std::size_t calls() const;

  /// Reads the TLS files and the access file again. From its return on, a connection whose
  /// certificate has lost its trust or has other rights is neither heard nor answered, and is
  /// closed. Fails with `errc::invalid_argument`, and then keeps the old settings.
  result<void> reload() const;

  /// Refuses the calls that have not begun, gives writes that have up to `patience` to be answered,
  /// and ends every connection.
  void close() const;

 private:
  std::shared_ptr<detail::server> server_;
};

}  // namespace tablecast
