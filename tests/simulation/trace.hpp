#pragma once

#include "simulation/scheduler.hpp"

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace tablecast::simulation {

/// Adds what happens to the scheduler's digest, and prints it if asked to.
class trace {
 public:
  /// The name of `directory` differs from run to run, and so is left out of the digest.
  trace(scheduler& threads, std::string directory, bool is_printed)
      : threads_(threads), directory_(std::move(directory)), is_printed_(is_printed) {}

  void record(std::string_view bytes) const {
    for (std::size_t at = 0; (at = bytes.find(directory_)) != std::string_view::npos;) {
      threads_.record(bytes.substr(0, at));
      bytes.remove_prefix(at + directory_.size());
    }
    threads_.record(bytes);
  }

  void note(std::string_view event) const {
    record(event);
    if (!is_printed_) return;
    fmt::print("{:11.6f} {:6} {}\n", std::chrono::duration<double>(threads_.elapsed()).count(),
               threads_.running_process().machine, event);
  }

 private:
  scheduler& threads_;
  const std::string directory_;
  const bool is_printed_;
};

}  // namespace tablecast::simulation
