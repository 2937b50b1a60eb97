#include "console.hpp"

#include "formats/terminal_text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

namespace tablecast::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

bool is_progress_shown = false;

void erase_progress() {
  if (std::exchange(is_progress_shown, false)) static_cast<void>(std::fputs(erase_line, stderr));
}

[[noreturn]] void throw_write_failure() {
  if (errno == EPIPE) throw output_closed();
  throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace

void prepare_console() {
  // A closed pipe must not kill the program in the middle of its writes.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));

  // A file of the store would otherwise get the number of a closed stream, and its text. The
  // stand-in is open the wrong way round, so that using the stream still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int direction = stream == STDIN_FILENO ? O_WRONLY : O_RDONLY;
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", direction) < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot open /dev/null");
    }
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw_write_failure();
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_write_failure();
}

void report(std::string_view message) {
  erase_progress();
  const std::string line = for_terminal(message).text + '\n';
  // There is nowhere left to report a failure of this.
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

progress_line::~progress_line() { erase_progress(); }

bool progress_line::is_visible() { return isatty(STDERR_FILENO) == 1; }

void progress_line::show(std::string_view message) {
  is_progress_shown = true;
  due_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  static_cast<void>(std::fputs((erase_line + for_terminal(message).text).c_str(), stderr));
}

void progress_line::show_bar(double share_done, std::string_view message) {
  constexpr int width = 30;
  const double share = std::clamp(share_done, 0.0, 1.0);
  show(fmt::format("[{:<{}}] {:3.0f}% {}",
                   std::string(static_cast<std::size_t>(share * width), '#'), width, 100 * share,
                   message));
}

}  // namespace tablecast::cli
