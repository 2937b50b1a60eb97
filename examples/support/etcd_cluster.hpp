#pragma once

#include "support/etcd_process.hpp"

#include <deque>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace tablecast::examples {

/// An etcd of several members on loopback, which are numbered from 0. A member ends with the thread
/// that started it.
class etcd_cluster {
 public:
  /// Returns once there is a leader. Given a directory in which config/make-certificates.sh has
  /// made "127.0.0.1", the members use TLS and admit only clients with a certificate from there.
  explicit etcd_cluster(std::size_t size = 3, std::filesystem::path certificates = {},
                        std::vector<std::string> flags = {});

  std::size_t size() const { return members_.size(); }
  std::vector<std::string> urls() const;

  void kill(std::size_t member);

  /// With the data that it had. Returns once it listens.
  void start(std::size_t member);

  void freeze(std::size_t member);
  void thaw(std::size_t member);

  /// Waits until a member that is neither killed nor frozen says that it leads. Throws after 30 s.
  std::size_t leader() const;

  /// Kills all the members, and starts them empty on the same ports. Returns once there is a
  /// leader.
  void wipe();

 private:
  void start_all();
  bool leads(std::size_t member) const;

  std::filesystem::path certificates_;
  std::deque<etcd_process> members_;
  std::set<std::size_t> running_;
};

}  // namespace tablecast::examples
