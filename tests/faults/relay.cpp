#include "faults/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <system_error>

namespace tablecast::testing {
namespace {

int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

/// Calls `bind` or `connect` with 127.0.0.HOST.
bool succeeds(int (*use)(int, const sockaddr*, socklen_t), int own, in_addr_t host,
              std::uint16_t port) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK - 1 + host)}, {}};
  return use(own, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace

class relay::connection {
 public:
  connection(relay& owner, int near, int far) : ends_{near, far} {
    for (const int side : {0, 1}) {
      const int on = 1;
      setsockopt(ends_[side], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      pumps_[side] = std::thread([this, &owner, side] {
        owner.pass_on(ends_[side], ends_[1 - side]);
        end();
        --running_;
      });
    }
  }

  ~connection() {
    for (std::thread& each : pumps_) each.join();
    for (const int each : ends_) close(each);
  }

  void end() const {
    for (const int each : ends_) shutdown(each, SHUT_RDWR);
  }

  bool has_ended() const { return running_ == 0; }

 private:
  const std::array<int, 2> ends_;
  std::array<std::thread, 2> pumps_;
  std::atomic<int> running_ = 2;
};

relay::relay(std::uint16_t port) : port_(port), door_(new_socket()) {
  const int on = 1;
  setsockopt(door_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!succeeds(bind, door_, 2, port) || listen(door_, SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "the relay cannot listen");
  acceptor_ = std::thread([this] { accept_all(); });
}

relay::~relay() {
  become(condition::cut);
  shutdown(door_, SHUT_RDWR);
  acceptor_.join();
  connections_.clear();
  close(door_);
}

void relay::become(condition next) {
  const std::lock_guard lock(mutex_);
  now_ = next;
  changed_.notify_all();
  if (next != condition::cut) return;
  for (const connection& each : connections_) each.end();
}

void relay::accept_all() {
  for (int near = 0; (near = accept4(door_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const int far = new_socket();
    const std::lock_guard lock(mutex_);
    connections_.remove_if([](const connection& each) { return each.has_ended(); });
    if (now_ != condition::cut && succeeds(connect, far, 1, port_)) {
      connections_.emplace_back(*this, near, far);
    } else {
      close(near);
      close(far);
    }
  }
}

void relay::pass_on(int from, int to) {
  std::array<char, 16'384> bytes{};
  for (ssize_t count = 0; (count = read(from, bytes.data(), bytes.size())) > 0;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return now_ != condition::frozen; });
    lock.unlock();
    if (send(to, bytes.data(), count, MSG_NOSIGNAL) != count) return;
  }
}

}  // namespace tablecast::testing
