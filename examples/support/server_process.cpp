#include "support/server_process.hpp"

#include <tablecast/store.hpp>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <stdexcept>
#include <system_error>

namespace tablecast::examples {
namespace {

constexpr std::string_view serve_flag = "--serve-parent";

// The child's standard input is a socket to its parent: the port goes up it, and its closing tells
// the child to end.
void serve(const std::filesystem::path& directory) {
  const store hosted = store::open(directory).value();
  const listener door = hosted.listen({.address = "127.0.0.1:0"}).value();

  std::uint16_t port = door.port();
  if (::send(STDIN_FILENO, &port, sizeof port, MSG_NOSIGNAL) < 0) return;
  while (::recv(STDIN_FILENO, &port, sizeof port, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

server_process::server_process(const std::filesystem::path& directory) {
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string flag(serve_flag);
  std::string path = directory;
  const std::array<char*, 4> arguments{program.data(), flag.data(), path.data(), nullptr};

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  }
  lifeline_ = ends[0];
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  const int failure =
      ::posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);

  if (failure != 0 || ::recv(lifeline_, &port_, sizeof port_, MSG_WAITALL) != sizeof port_) {
    stop();
    throw std::runtime_error("the server process did not start");
  }
}

void server_process::stop() const {
  ::close(lifeline_);
  if (id_ > 0) ::waitpid(id_, nullptr, 0);
}

std::optional<int> serve_if_asked(int argc, char** argv) {
  if (argc != 3 || argv[1] != serve_flag) return std::nullopt;
  try {
    serve(argv[2]);
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "server: {}\n", failure.what());
    return 1;
  }
}

}  // namespace tablecast::examples
