// Runs each fuzz target without libFuzzer: on its seeds, and on seeded random changes to them.

#include "fuzz/target.hpp"
#include "support/testing.hpp"
#include "text.hpp"

namespace tablecast::fuzz {
namespace {

std::string mutated(std::string input, std::mt19937_64& dice) {
  for (auto changes = 1 + (dice() % 3); changes > 0 && !input.empty(); --changes) {
    const std::size_t place = dice() % input.size();
    switch (dice() % 4) {
      case 0: input[place] = static_cast<char>(dice()); break;
      case 1: input[place] = input[dice() % input.size()]; break;
      case 2: input.erase(place, dice() % 8); break;
      default: input.insert(place, input.substr(dice() % input.size(), dice() % 16));
    }
  }
  return input;
}

BOOST_AUTO_TEST_CASE(each_target_accepts_its_seeds_and_survives_changes_to_them) {
  std::mt19937_64 dice = testing::seeded_random();
  for (const target* each : targets) {
    const std::vector<std::string> seeds = each->seeds();
    for (const std::string& seed : seeds)
      BOOST_TEST(each->accepts(seed), each->name << " accepts " << seed);
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
      const std::string input = mutated(seeds[dice() % seeds.size()], dice);
      BOOST_TEST_CHECKPOINT(each->name << " with " << to_hex(input));
      refused += each->accepts(input) ? 0 : 1;
    }
    BOOST_TEST(refused > 0, each->name << " refuses something");
  }
}

}  // namespace
}  // namespace tablecast::fuzz
