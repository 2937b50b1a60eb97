#pragma once

#include "support/child_process.hpp"
#include "support/loopback_socket.hpp"
#include "support/scratch_directory.hpp"

#include <optional>

namespace tablecast::examples {

/// An etcd of one member on loopback, with its data in a directory of its own.
class etcd_process {
 public:
  etcd_process() { start(); }
  explicit etcd_process(std::vector<std::string> flags) : flags_(std::move(flags)) { start(); }

  std::uint16_t port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

  /// Returns once it listens.
  void start();
  void kill() { child_.reset(); }
  const child_process& process() const { return child_.value(); }

  /// These two run `etcdctl snapshot`. Restoring kills etcd, and starts it again.
  void save_snapshot(const std::filesystem::path& file) const;
  void restore_snapshot(const std::filesystem::path& file);

 private:
  std::string peer_url() const { return "http://127.0.0.1:" + std::to_string(peer_port_); }

  std::vector<std::string> flags_;
  scratch_directory directory_;
  std::uint16_t port_ = unused_port();
  std::uint16_t peer_port_ = unused_port();
  std::optional<child_process> child_;
};

}  // namespace tablecast::examples
