#pragma once

#include "commands/commands.hpp"

#include <functional>
#include <stdexcept>

namespace tablecast::cli {

class usage_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct invocation {
  global_args globals;

  /// For --help and --version too.
  std::function<void(const context&)> command;
};

/// Throws `usage_error`.
invocation parse_command_line(int argc, const char* const* argv);

}  // namespace tablecast::cli
