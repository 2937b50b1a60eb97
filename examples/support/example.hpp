#pragma once

// What every example shares: its `main`, its headings and its checks.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace tablecast::examples {

struct invocation {
  /// Empty, and removed when the example ends.
  std::filesystem::path directory;

  /// The command line's other arguments. With none, an example generates its data.
  std::vector<std::filesystem::path> files;

  /// From --quick: do little, and check nothing that depends on the machine's speed.
  bool quick = false;
};

/// Runs an example and returns its exit status: 0, 1 if it throws, or 2 for wrong usage.
int run_example(int argc, char** argv, std::string_view usage, void (*example)(const invocation&),
                std::size_t files_max = SIZE_MAX);

void print_heading(std::string_view title);

/// Throws unless the claim holds.
void expect(bool holds, std::string_view claim);

}  // namespace tablecast::examples
