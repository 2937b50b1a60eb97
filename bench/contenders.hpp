#pragma once

#include <tablecast/table.hpp>

#include "measurement.hpp"
#include "subject.hpp"

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tablecast::bench {

/// One run of a workload on one system.
struct trial {
  /// Empty, and removed afterwards.
  std::filesystem::path directory;
  bool quick = false;

  /// How many to do of what a full run does `full` times.
  std::size_t scaled(std::size_t full) const { return quick ? full / 10 : full; }

  pace with_threads(std::size_t threads, std::size_t operations_per_call = 1) const {
    return {threads, std::chrono::milliseconds(quick ? 200 : 3000), operations_per_call};
  }
};

/// One way to run a workload. Of a system's variants, only the fastest is reported.
struct contender {
  std::string system;
  std::string variant;

  /// Makes its data and opens its store before it starts the clock, and checks its work after.
  std::function<measurement(const trial&)> run;
};

using comparison_run = std::function<measurement(const trial&, const opener&)>;

/// Tablecast, and each peer in each of its variants.
std::vector<contender> on_every_system(const comparison_run& run);

enum class reads : std::uint8_t { by_key, in_order };

/// Stores the entities, of which each hundred share a partition. It then closes the system and
/// opens it again, so that it reads from its files, and reads everything once, to warm its caches.
std::unique_ptr<subject> loaded(const trial& given, const opener& open,
                                std::span<const entity> entities, reads coming);
inline constexpr std::size_t batch_size = 100;

/// A table of one range in a store with the default options. The store closes with the table.
table open_table(const trial& given);

}  // namespace tablecast::bench
