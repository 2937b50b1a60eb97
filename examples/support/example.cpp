#include "support/example.hpp"

#include "support/scratch_directory.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <span>
#include <stdexcept>

namespace tablecast::examples {

int run_example(int argc, char** argv, std::string_view usage, void (*example)(const invocation&),
                std::size_t files_max) {
  std::vector<std::filesystem::path> files;
  bool quick = false;
  for (const std::string_view argument : std::span(argv + 1, argv + argc)) {
    if (argument == "--quick") {
      quick = true;
      continue;
    }
    if (argument.starts_with('-') || files.size() == files_max) {
      const bool wants_help = argument == "--help" || argument == "-h";
      fmt::print(wants_help ? stdout : stderr, "usage: {}\n", usage);
      return wants_help ? 0 : 2;
    }
    files.emplace_back(argument);
  }

  try {
    const scratch_directory scratch;
    example({scratch.path(), files, quick});
  } catch (const std::exception& failure) {
    std::fflush(stdout);
    fmt::print(stderr, "error: {}\n", failure.what());
    return 1;
  }
  fmt::print("\nEvery result was as expected.\n");
  return 0;
}

void print_heading(std::string_view title) { fmt::print("\n== {} ==\n", title); }

void expect(bool holds, std::string_view claim) {
  if (!holds) throw std::runtime_error(fmt::format("expected that {}", claim));
}

}  // namespace tablecast::examples
