#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tablecast::examples {

/// This same program, run again to serve a store on loopback. It ends with this object, or with
/// this process. The program's `main` must begin with `serve_if_asked`.
class server_process {
 public:
  /// Returns once the server is listening.
  explicit server_process(const std::filesystem::path& directory);
  ~server_process() { stop(); }

  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;

  pid_t id() const { return id_; }
  std::uint16_t port() const { return port_; }

 private:
  void stop() const;

  pid_t id_ = 0;
  int lifeline_ = -1;
  std::uint16_t port_ = 0;
};

/// In a `server_process`, serves and then returns the exit status. Otherwise returns nothing.
std::optional<int> serve_if_asked(int argc, char** argv);

}  // namespace tablecast::examples
