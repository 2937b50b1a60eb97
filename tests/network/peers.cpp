#include "network/peers.hpp"

#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace tablecast::testing {
namespace {

int checked(int outcome) {
  if (outcome < 0) throw std::system_error(errno, std::generic_category());
  return outcome;
}

sockaddr_in loopback(std::uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

}  // namespace

process::process(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  pipe_ = ends[0];
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  // Asio's sockets would otherwise stay open in the child.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int failure =
      posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);
}

process::~process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(pipe_);
}

std::string process::read_line() const {
  std::string line;
  for (char next = 0; read(pipe_, &next, 1) == 1 && next != '\n';) line += next;
  return line;
}

void process::freeze() const {
  checked(kill(id_, SIGSTOP));
  checked(waitpid(id_, nullptr, WUNTRACED));
}

void process::thaw() const { checked(kill(id_, SIGCONT)); }

int process::finish() {
  shutdown(pipe_, SHUT_WR);
  int status = 0;
  checked(waitpid(std::exchange(id_, 0), &status, 0));
  return status;
}

std::vector<std::string> peer(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), PEER_PROGRAM);
  return arguments;
}

raw_socket raw_socket::connect_to(std::uint16_t port) {
  raw_socket made(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  const sockaddr_in target = loopback(port);
  checked(connect(made.descriptor_, reinterpret_cast<const sockaddr*>(&target), sizeof target));
  return made;
}

raw_socket raw_socket::listen() {
  raw_socket made(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)));
  const sockaddr_in any_port = loopback(0);
  checked(bind(made.descriptor_, reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port));
  checked(::listen(made.descriptor_, 4));
  return made;
}

raw_socket::~raw_socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::string raw_socket::address() const {
  sockaddr_in bound{};
  socklen_t size = sizeof bound;
  checked(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&bound), &size));
  return "127.0.0.1:" + std::to_string(ntohs(bound.sin_port));
}

raw_socket raw_socket::accept() const {
  return raw_socket(checked(::accept(descriptor_, nullptr, nullptr)));
}

bool raw_socket::send(std::string_view bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string raw_socket::receive(std::size_t bytes) const {
  std::string received(bytes, '\0');
  if (bytes > 0)
    received.resize(std::max<ssize_t>(recv(descriptor_, received.data(), bytes, MSG_WAITALL), 0));
  return received;
}

void raw_socket::drain() const {
  while (!receive(4096).empty()) continue;
}

certificates::certificates() {
  BOOST_REQUIRE(process({CERTIFICATE_SCRIPT, directory_.path(), "127.0.0.1", "client"}).finish() ==
                0);
}

tls_options certificates::of(const std::string& name) const {
  const std::filesystem::path& folder = directory_.path();
  return {folder / (name + ".crt"), folder / (name + ".key"), folder / "authority.crt"};
}

}  // namespace tablecast::testing
