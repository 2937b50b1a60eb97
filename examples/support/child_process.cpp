#include "support/child_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace tablecast::examples {
namespace {

int checked(int outcome) {
  if (outcome < 0) throw std::system_error(errno, std::generic_category());
  return outcome;
}

}  // namespace

child_process::child_process(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  pipe_ = ends[0];

  command.insert(command.begin(), {"setpriv", "--pdeathsig", "KILL"});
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

child_process::~child_process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(pipe_);
}

std::string child_process::read_line() const {
  std::string line;
  for (char next = 0; read(pipe_, &next, 1) == 1 && next != '\n';) line += next;
  return line;
}

void child_process::write_line(std::string line) const {
  line += '\n';
  send(pipe_, line.data(), line.size(), MSG_NOSIGNAL);
}

void child_process::freeze() const {
  checked(kill(id_, SIGSTOP));
  checked(waitpid(id_, nullptr, WUNTRACED));
}

void child_process::thaw() const { checked(kill(id_, SIGCONT)); }

int child_process::finish() {
  shutdown(pipe_, SHUT_WR);
  int status = 0;
  checked(waitpid(std::exchange(id_, 0), &status, 0));
  return status;
}

int child_process::terminate() {
  checked(kill(id_, SIGTERM));
  return finish();
}

}  // namespace tablecast::examples
