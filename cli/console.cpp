#include "console.hpp"

#include "formats/terminal_text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace tablecast::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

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
  const std::string line = for_terminal(message).text + '\n';
  // There is nowhere left to report a failure of this.
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

progress_line::~progress_line() {
  if (is_shown_) static_cast<void>(std::fputs(erase_line, stderr));
}

bool progress_line::is_visible() { return isatty(STDERR_FILENO) == 1; }

void progress_line::show(std::string_view message) {
  is_shown_ = true;
  static_cast<void>(std::fputs((erase_line + for_terminal(message).text).c_str(), stderr));
}

}  // namespace tablecast::cli
