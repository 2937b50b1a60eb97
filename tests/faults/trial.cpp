#include "faults/trial.hpp"

#include <array>

namespace tablecast::testing {
namespace {

using namespace std::chrono_literals;

table_options layout_for(std::uint64_t seed) {
  const std::array strategies = {sharding::hash, sharding::range, sharding::lookup};
  table_options layout{strategies[seed % strategies.size()]};
  if (layout.sharding == sharding::hash) layout.shards = 3;
  return layout;
}

}  // namespace

trial::trial(const deployment& site, std::uint64_t seed)
    : site_(site),
      followers_(site.db(), layout_for(seed), /*has_feed=*/seed % 4 != 0),
      checker_{site, site.connect(), std::mt19937_64(seed)} {
  site.db().create_table(second_table, {.sharding = sharding::hash, .shards = 3}).value();
  for (const auto make : {transfers, ring, appends, registers, wire_transfers, write_skew,
                          unique_claims, reshaping, backfills, backups, drops})
    workloads_.emplace_back(make())->set_up(checker_);
}

std::uint64_t trial::run_cycle(const load::settings& pace,
                               const std::function<void(load&)>& strike) {
  load traffic(site_, workloads_, pace);
  strike(traffic);
  traffic.demand_progress();
  const std::uint64_t steps = traffic.stop();

  for (const auto& each : workloads_)
    until_it_answers(fmt::format("the check of {}", each->is.name), [&] { each->check(checker_); });
  until_it_answers("the audit", [&] { followers_.run(site_.db()); });
  return steps;
}

void trial::demand_administration() {
  for (const auto& each : workloads_) {
    if (each->is.rest > 0ms)
      until_it_answers(fmt::format("a step of {}", each->is.name), [&] { each->step(checker_); });
  }
}

}  // namespace tablecast::testing
