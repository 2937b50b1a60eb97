#include "support/etcd_process.hpp"

#include <chrono>
#include <fstream>
#include <thread>

namespace tablecast::examples {
namespace {

void run_etcdctl(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"sh", "-c", R"(exec etcdctl "$@" > /dev/null 2>&1)", "sh"});
  if (child_process(std::move(arguments)).finish() != 0)
    throw std::runtime_error("etcdctl failed; on Debian, it is in etcd-client");
}

std::string cause_in(const std::filesystem::path& log) {
  std::ifstream lines(log);
  std::string last = "on Debian, install etcd-server";
  for (std::string line; getline(lines, line);) {
    if (!line.ends_with("etcd: not found")) last = line;
  }
  return last;
}

}  // namespace

void etcd_process::start() {
  using namespace std::chrono_literals;
  const std::filesystem::path log = directory_.path() / "log";
  std::vector<std::string> command{"etcd",
                                   "--name=" + name_,
                                   "--data-dir=" + (directory_.path() / "data").string(),
                                   "--listen-client-urls=" + url(),
                                   "--advertise-client-urls=" + url(),
                                   "--listen-peer-urls=" + peer_url(),
                                   "--initial-advertise-peer-urls=" + peer_url(),
                                   "--initial-cluster=" + members_,
                                   "--logger=zap",
                                   "--log-outputs=" + log.string()};
  command.insert(command.end(), flags_.begin(), flags_.end());
  // Its gRPC server warns on standard error of each call that is cancelled.
  command.insert(command.begin(), {"sh", "-c", R"(exec "$@" 2>> "$0")", log});
  child_.emplace(std::move(command));
  for (const auto give_up = std::chrono::steady_clock::now() + 30s; !is_listening(port_);) {
    if (std::chrono::steady_clock::now() > give_up)
      throw std::runtime_error("etcd did not start: " + cause_in(log));
    std::this_thread::sleep_for(10ms);
  }
}

void etcd_process::wipe() {
  kill();
  remove_all(directory_.path() / "data");
}

void etcd_process::save_snapshot(const std::filesystem::path& file) const {
  run_etcdctl({"--endpoints=" + url(), "snapshot", "save", file});
}

void etcd_process::restore_snapshot(const std::filesystem::path& file) {
  wipe();
  const std::filesystem::path data = directory_.path() / "data";
  run_etcdctl({"snapshot", "restore", file, "--name=" + name_, "--data-dir=" + data.string(),
               "--initial-advertise-peer-urls=" + peer_url(), "--initial-cluster=" + members_});
  start();
}

}  // namespace tablecast::examples
