#include "support/etcd_cluster.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>

namespace tablecast::examples {

etcd_cluster::etcd_cluster(std::size_t size, std::filesystem::path certificates,
                           std::vector<std::string> flags)
    : certificates_(std::move(certificates)) {
  // A member keeps this many writes in memory, and by default 100,000.
  flags.insert(flags.begin(), "--snapshot-count=1000");
  if (!certificates_.empty()) {
    const std::string files = certificates_;
    flags.insert(flags.end(), {"--cert-file=" + files + "/127.0.0.1.crt",
                               "--key-file=" + files + "/127.0.0.1.key", "--client-cert-auth",
                               "--trusted-ca-file=" + files + "/authority.crt"});
  }
  std::string all;
  for (std::size_t i = 0; i < size; ++i) {
    members_.emplace_back("etcd" + std::to_string(i), certificates_.empty() ? "http" : "https",
                          flags);
    all += (i == 0 ? "" : ",") + members_.back().as_member();
  }
  for (etcd_process& each : members_) each.set_members(all);
  start_all();
}

std::vector<std::string> etcd_cluster::urls() const {
  std::vector<std::string> all;
  all.reserve(size());
  for (const etcd_process& each : members_) all.push_back(each.url());
  return all;
}

void etcd_cluster::kill(std::size_t member) {
  members_.at(member).kill();
  running_.erase(member);
}

void etcd_cluster::start(std::size_t member) {
  members_.at(member).start();
  running_.insert(member);
}

void etcd_cluster::freeze(std::size_t member) {
  members_.at(member).process().freeze();
  running_.erase(member);
}

void etcd_cluster::thaw(std::size_t member) {
  members_.at(member).process().thaw();
  running_.insert(member);
}

std::size_t etcd_cluster::leader() const {
  using namespace std::chrono_literals;
  for (const auto give_up = std::chrono::steady_clock::now() + 30s;
       std::chrono::steady_clock::now() < give_up; std::this_thread::sleep_for(20ms)) {
    for (const std::size_t each : running_) {
      if (leads(each)) return each;
    }
  }
  throw std::runtime_error("etcd has no leader, or etcdctl is missing (etcd-client on Debian)");
}

void etcd_cluster::wipe() {
  for (etcd_process& each : members_) each.wipe();
  start_all();
}

void etcd_cluster::start_all() {
  for (std::size_t i = 0; i < size(); ++i) start(i);
  leader();
}

bool etcd_cluster::leads(std::size_t member) const {
  std::vector<std::string> command{"sh", "-c", R"(exec etcdctl endpoint status "$@" 2> /dev/null)",
                                   "sh", "--endpoints=" + members_[member].url()};
  if (!certificates_.empty()) {
    const std::string files = certificates_;
    command.insert(command.end(),
                   {"--cert=" + files + "/127.0.0.1.crt", "--key=" + files + "/127.0.0.1.key",
                    "--cacert=" + files + "/authority.crt"});
  }
  // The line says whether it is the leader, and then whether it is a learner.
  return child_process(std::move(command)).read_line().find(", true, false,") != std::string::npos;
}

}  // namespace tablecast::examples
