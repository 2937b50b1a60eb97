#pragma once

#include "support/child_process.hpp"
#include "support/loopback_socket.hpp"
#include "support/scratch_directory.hpp"

#include <optional>

namespace tablecast::examples {

/// A member of etcd on loopback, with its data in a directory of its own.
class etcd_process {
 public:
  /// These two start a cluster of one member.
  etcd_process() { start(); }
  explicit etcd_process(std::vector<std::string> flags) : flags_(std::move(flags)) { start(); }

  /// Does not start it, since each member of a cluster must first be told of the others.
  etcd_process(std::string name, std::string scheme, std::vector<std::string> flags)
      : name_(std::move(name)), scheme_(std::move(scheme)), flags_(std::move(flags)) {}

  /// NAME=PEER_URL. `set_members` takes those of all the members, joined by commas.
  std::string as_member() const { return name_ + "=" + peer_url(); }
  void set_members(std::string members) { members_ = std::move(members); }

  std::uint16_t port() const { return port_; }
  std::string url() const { return scheme_ + "://127.0.0.1:" + std::to_string(port_); }

  /// Returns once it listens.
  void start();
  void kill() { child_.reset(); }
  const child_process& process() const { return child_.value(); }

  /// Kills it, and deletes its data.
  void wipe();

  /// These two run `etcdctl snapshot`. Restoring kills etcd, and starts it again.
  void save_snapshot(const std::filesystem::path& file) const;
  void restore_snapshot(const std::filesystem::path& file);

 private:
  std::string peer_url() const { return "http://127.0.0.1:" + std::to_string(peer_port_); }

  std::string name_ = "default";
  std::string scheme_ = "http";
  std::vector<std::string> flags_;
  scratch_directory directory_;
  std::uint16_t port_ = unused_port();
  std::uint16_t peer_port_ = unused_port();
  std::string members_ = as_member();
  std::optional<child_process> child_;
};

}  // namespace tablecast::examples
