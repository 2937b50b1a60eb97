#include "support/etcd_process.hpp"

#include <chrono>
#include <thread>

namespace tablecast::examples {

void etcd_process::start() {
  using namespace std::chrono_literals;
  const std::string peer_url = "http://127.0.0.1:" + std::to_string(peer_port_);
  std::vector<std::string> command{"etcd",
                                   "--data-dir=" + (directory_.path() / "data").string(),
                                   "--listen-client-urls=" + url(),
                                   "--advertise-client-urls=" + url(),
                                   "--listen-peer-urls=" + peer_url,
                                   "--initial-advertise-peer-urls=" + peer_url,
                                   "--initial-cluster=default=" + peer_url,
                                   "--logger=zap",
                                   "--log-outputs=" + (directory_.path() / "log").string()};
  command.insert(command.end(), flags_.begin(), flags_.end());
  child_.emplace(std::move(command));
  for (const auto give_up = std::chrono::steady_clock::now() + 30s; !is_listening(port_);) {
    if (std::chrono::steady_clock::now() > give_up)
      throw std::runtime_error("etcd did not start; on Debian, install etcd-server");
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace tablecast::examples
