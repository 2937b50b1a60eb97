// Seeing a store over HTTP. Link tablecast::gateway.
#pragma once

#include <tablecast/store.hpp>

#include <memory>
#include <string>

namespace tablecast {

namespace rest {
class http_server;
}

struct monitor_options {
  /// HOST:PORT. Port 0 takes any that is free. There is no authentication, and the page shows the
  /// tables' names and the keys at which ranges start.
  std::string address = "127.0.0.1:0";
};

/// Serves a status page at /, Prometheus metrics at /metrics, and the store's health at /health. It
/// changes nothing. It serves until `close`, or until its last copy is gone, and keeps the store
/// open meanwhile.
class monitor {
 public:
  /// Fails with `errc::invalid_argument` or `io_error`.
  static result<monitor> start(const store& watched, const monitor_options& settings = {});

  std::string url() const;
  void close() const;

 private:
  explicit monitor(std::shared_ptr<rest::http_server> server) : server_(std::move(server)) {}

  std::shared_ptr<rest::http_server> server_;
};

/// What /metrics serves, for a service that has such a route of its own.
result<std::string> prometheus_text(const store& watched);

}  // namespace tablecast
