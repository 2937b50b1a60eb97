#include "command_line.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/credentials.hpp"

#include <tablecast/result.hpp>

#include <sys/resource.h>

#include <cerrno>
#include <cstdint>
#include <exception>
#include <string>
#include <system_error>

namespace {

enum exit_status : std::uint8_t { done = 0, failed = 1, wrong_usage = 2, condition_failed = 3 };

exit_status fail(exit_status status, const std::string& cause) {
  tablecast::cli::report("tablecast: " + cause);
  return status;
}

/// The soft limit is low only for the sake of select(), which nothing here uses. The store's files
/// and the connections each get a share of it.
void raise_limit_of_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    if (limit.rlim_cur == limit.rlim_max) return;
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return;
  }
  const std::string cause = std::generic_category().message(errno);
  tablecast::cli::report("note: cannot raise the limit of open files: " + cause);
}

}  // namespace

int main(int argc, char** argv) {
  namespace cli = tablecast::cli;
  try {
    cli::prepare_console();
    raise_limit_of_open_files();
    const cli::invocation wanted = cli::parse_command_line(argc, argv);
    cli::context shared(wanted.globals);
    wanted.command(shared);
    cli::flush_output();
    return done;
  } catch (const cli::usage_error& mistake) {
    return fail(wrong_usage, cli::without_credentials(mistake.what()));
  } catch (const cli::output_closed&) {
    return failed;
  } catch (const tablecast::exception& failure) {
    const bool is_unmet = failure.error() == tablecast::errc::condition_failed;
    return fail(is_unmet ? condition_failed : failed, failure.error().message());
  } catch (const std::exception& failure) {
    return fail(failed, failure.what());
  }
}
