#include "runner.hpp"

#include "support/scratch_directory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace tablecast::bench {
namespace {

/// Of an even number of trials, the slower of the middle two.
measurement median_of(std::vector<measurement> trials) {
  std::ranges::sort(trials, {}, &measurement::ops_per_s);
  return trials[(trials.size() - 1) / 2];
}

}  // namespace

std::vector<system_result> run_workload(const workload& chosen, const run_settings& settings) {
  if (chosen.experiment) {
    fmt::print(stderr, "  {}\n", chosen.name);
    const examples::scratch_directory scratch(settings.parent_directory);
    return chosen.experiment({scratch.path(), settings.quick});
  }

  std::vector<contender> contenders = chosen.contenders;
  std::erase_if(contenders, [&](const contender& each) {
    return !settings.systems.empty() && std::ranges::count(settings.systems, each.system) == 0;
  });
  if (contenders.empty()) throw std::invalid_argument("it has none of those systems");
  std::vector<std::vector<measurement>> trials(contenders.size());
  for (std::size_t round = 0; round < settings.repeats; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      // A different one goes first in each round.
      const std::size_t i = (round + turn) % contenders.size();
      const examples::scratch_directory scratch(settings.parent_directory);
      trials[i].push_back(contenders[i].run({scratch.path(), settings.quick}));
      fmt::print(stderr, "  {} {}/{}: {:.0f} a second by {} with {}\n", chosen.name, round + 1,
                 settings.repeats, trials[i].back().ops_per_s, contenders[i].system,
                 contenders[i].variant);
    }
  }

  std::vector<system_result> results;
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const measurement median = median_of(trials[i]);
    const auto known = std::ranges::find(results, contenders[i].system, &system_result::system);
    if (known == results.end()) {
      results.push_back({contenders[i].system, median});
    } else if (median.ops_per_s > known->measured.ops_per_s) {
      known->measured = median;
    }
  }
  return results;
}

}  // namespace tablecast::bench
