#include "dataset.hpp"

#include <fmt/format.h>

#include <cmath>

namespace tablecast::bench {
namespace {

constexpr std::size_t entity_bytes = 1024;
constexpr std::size_t property_count = 10;

}  // namespace

std::string partition_key_of(std::size_t number) { return fmt::format("p{:03}", number); }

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

std::vector<entity> make_entities(std::size_t count, std::size_t run_length, std::uint64_t series) {
  std::mt19937_64 random(std::mt19937_64::default_seed + series);
  std::vector<entity> entities;
  entities.reserve(count);
  std::string partition;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % run_length == 0) partition = partition_key_of(random() % partition_count);
    entity& made = entities.emplace_back(partition, fmt::format("{:016x}", random()));
    for (std::size_t field = 0; field < property_count; ++field) {
      // These lengths add up to `entity_bytes` exactly.
      const std::size_t length = (entity_bytes + field) / property_count;
      made[fmt::format("field{}", field)] = random_text(length, random);
    }
  }
  return entities;
}

std::discrete_distribution<std::size_t> zipf_ranks(std::size_t items) {
  std::vector<double> weights;
  while (weights.size() < items) weights.push_back(std::pow(weights.size() + 1, -0.99));
  return {weights.begin(), weights.end()};
}

}  // namespace tablecast::bench
