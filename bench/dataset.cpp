#include "dataset.hpp"

#include "key_layout.hpp"
#include "record.hpp"

#include <fmt/core.h>

#include <random>

namespace tablecast::bench {
namespace {

constexpr std::size_t entity_bytes = 1024;
constexpr std::size_t property_count = 10;
constexpr std::size_t partition_count = 1000;

/// Compression gains nothing on it, so every system moves as many bytes.
std::string random_text(std::size_t length, std::mt19937_64& random) {
  constexpr unsigned letters = 64;
  std::string text(length, '\0');
  std::uint64_t bits = 0;
  for (char& letter : text) {
    if (bits < letters) bits = random();
    letter = static_cast<char>('0' + (bits % letters));
    bits /= letters;
  }
  return text;
}

}  // namespace

std::vector<entity> make_entities(std::size_t count, std::size_t run_length, std::uint64_t series) {
  std::mt19937_64 random(std::mt19937_64::default_seed + series);
  std::vector<entity> entities;
  entities.reserve(count);
  std::string partition;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % run_length == 0) partition = fmt::format("p{:03}", random() % partition_count);
    entity& made = entities.emplace_back(partition, fmt::format("{:016x}", random()));
    for (std::size_t field = 0; field < property_count; ++field) {
      // These lengths add up to `entity_bytes` exactly.
      const std::size_t length = (entity_bytes + field) / property_count;
      made[fmt::format("field{}", field)] = random_text(length, random);
    }
  }
  return entities;
}

std::vector<raw_row> encode_rows(const std::vector<entity>& entities) {
  std::vector<raw_row> rows;
  rows.reserve(entities.size());
  for (const entity& each : entities) {
    rows.push_back(
        {row_key_of({.table = 1}, each.partition_key, each.row_key), record::of(each).encode()});
  }
  return rows;
}

}  // namespace tablecast::bench
