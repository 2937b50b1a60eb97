#pragma once

#include <tablecast/network.hpp>
#include <tablecast/pending.hpp>

#include "message.hpp"
#include "server_log.hpp"

#include <filesystem>
#include <memory>

namespace tablecast::rest {

/// Which threads should start a request.
enum class workload : std::uint8_t {
  point_read,  ///< Quick enough for the thread that read it.
  write,       ///< It may wait for room in the store.
  other,       ///< It may scan, or wait for a disk.
};

/// Answers requests, whatever carried them. Thread-safe.
class site {
 public:
  virtual ~site() = default;

  /// Told before the server listens. Throws if the site must not be served there.
  virtual void note_address(bool is_loopback) = 0;

  /// Reads its files again, or throws and keeps what it had.
  virtual void reload() = 0;

  virtual workload workload_of(const request& asked) const = 0;

  /// Every failure becomes a response. `asked` must outlive the coroutine.
  virtual pending<response> answer(const request& asked) const = 0;
};

inline pending<response> at_once(response reply) { co_return reply; }

/// As in `gateway_options` and `monitor_options`.
struct http_settings {
  std::string address;
  tls_options tls{};
  std::filesystem::path access_file{};
  bool behind_tls_proxy = false;
  std::vector<std::string> allowed_hosts{};
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(60);
  std::size_t connections_max = 64;
  std::size_t threads = 1;
};

/// Serves until it is closed or destroyed. Thread-safe.
class http_server {
 public:
  /// Throws `errc::invalid_argument` or `io_error`. The site must own the store that has the log.
  static std::shared_ptr<http_server> start(std::unique_ptr<site> served, detail::server_log log,
                                            const http_settings& settings);

  virtual ~http_server() = default;

  virtual std::uint16_t port() const = 0;

  /// With no path.
  virtual std::string url() const = 0;

  /// Reads the files of TLS and of the site again. If it throws, neither has changed.
  virtual void reload() = 0;

  /// Returns when the requests that had begun are answered.
  virtual void close() = 0;
};

}  // namespace tablecast::rest
