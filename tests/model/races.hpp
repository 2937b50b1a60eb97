#pragma once

// Workloads for several threads. Each makes a store in `directory`, throws if a reader sees a
// broken invariant, and returns a total that the caller compares with what it asked for.

#include "model/scenario.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace tablecast::testing {

struct race_size {
  std::size_t writers = 4;
  std::size_t writes_each = 150;
};

/// Writers add one to a few shared counters with `update`. Returns the counters' sum.
std::size_t race_counters(const std::filesystem::path& directory, const scenario& setup,
                          race_size size, std::uint64_t seed);

/// Writers rewrite whole partitions in transactions that are guarded by ETags, while readers look
/// for half of one in `get_many` and in pages. Returns how many transactions left their mark.
std::size_t race_transactions(const std::filesystem::path& directory, const scenario& setup,
                              race_size size, std::uint64_t seed);

/// The same writers, while readers check strong indexed pages, a view and the feed, and the indexes
/// are split, moved and rebuilt. Returns how many transactions the feed gave.
std::size_t race_followers(const std::filesystem::path& directory, const scenario& setup,
                           race_size size, std::uint64_t seed);

}  // namespace tablecast::testing
