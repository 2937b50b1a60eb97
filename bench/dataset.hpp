#pragma once

#include <tablecast/entity.hpp>

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace tablecast::bench {

inline constexpr std::size_t partition_count = 1000;
std::string partition_key_of(std::size_t number);

/// Entities with 1,024 bytes of random text in ten properties, the same on every call. They come in
/// no order of key, and each `run_length` in a row share a partition. Each `series` has other
/// entities.
std::vector<entity> make_entities(std::size_t count, std::size_t run_length = 1,
                                  std::uint64_t series = 0);

/// Of the 64 letters from '0' on. Compression gains nothing on it, so every system moves as many
/// bytes.
std::string random_text(std::size_t length, std::mt19937_64& random);

/// YCSB's skew: the item of rank N, from 0, is chosen in proportion to 1 / (N + 1)^0.99.
std::discrete_distribution<std::size_t> zipf_ranks(std::size_t items);

}  // namespace tablecast::bench
