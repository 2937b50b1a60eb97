#pragma once

#include "support/child_process.hpp"
#include "support/loopback_socket.hpp"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tablecast::examples {

/// This same program, run again to serve a store on loopback. It ends with this object, or with
/// this process. The program's `main` must begin with `serve_if_asked`.
class server_process {
 public:
  /// Returns once the server is listening. With etcd's URLs, which commas part, it is a node that
  /// is named as its directory, and balances nothing.
  explicit server_process(const std::filesystem::path& directory, const std::string& etcd = {},
                          std::uint32_t copies = 1);

  /// Lets it close its store first.
  ~server_process() {
    if (!is_killed_) child_.finish();
  }

  /// Has the destructor kill it instead.
  void doom() { is_killed_ = true; }

  pid_t id() const { return child_.id(); }
  std::uint16_t port() const { return port_; }
  std::string address() const { return "tcp://127.0.0.1:" + std::to_string(port_); }

 private:
  std::uint16_t port_ = unused_port();
  child_process child_;
  bool is_killed_ = false;
};

/// In a `server_process`, serves and then returns the exit status. Otherwise returns nothing.
std::optional<int> serve_if_asked(int argc, char** argv);

}  // namespace tablecast::examples
