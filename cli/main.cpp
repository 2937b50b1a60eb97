#include "command_line.hpp"
#include "console.hpp"
#include "context.hpp"

#include <tablecast/result.hpp>

#include <cstdint>
#include <exception>
#include <string>

namespace {

enum exit_status : std::uint8_t { done = 0, failed = 1, wrong_usage = 2 };

exit_status fail(exit_status status, const std::string& cause) {
  tablecast::cli::report("tablecast: " + cause);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  namespace cli = tablecast::cli;
  try {
    cli::prepare_console();
    const cli::invocation wanted = cli::parse_command_line(argc, argv);
    cli::context shared(wanted.globals);
    wanted.command(shared);
    cli::flush_output();
    return done;
  } catch (const cli::usage_error& mistake) {
    return fail(wrong_usage, mistake.what());
  } catch (const cli::output_closed&) {
    return failed;
  } catch (const tablecast::exception& failure) {
    return fail(failed, failure.error().message());
  } catch (const std::exception& failure) {
    return fail(failed, failure.what());
  }
}
