#include "faults/trial.hpp"

#include "faults/audit.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

constexpr std::size_t cycles_per_store = 20;

table_options layout_for(std::uint64_t seed) {
  const std::array strategies = {sharding::hash, sharding::range, sharding::lookup};
  table_options layout{strategies[seed % strategies.size()]};
  if (layout.sharding == sharding::hash) layout.shards = 3;
  return layout;
}

/// The life of one store.
class trial {
 public:
  trial(const scenario& chosen, std::uint64_t seed)
      : faults_(chosen.faults),
        seed_(seed),
        dice_(seed),
        site_(chosen.reached, seed),
        followers_(site_.db(), layout_for(seed), /*has_feed=*/seed % 4 != 0),
        checker_{site_, site_.connect(), std::mt19937_64(seed)} {
    for (const workload_maker make : chosen.workloads)
      workloads_.emplace_back(make())->set_up(checker_);
  }

  /// Returns how many steps succeeded.
  std::uint64_t run_cycle(std::size_t number) {
    load traffic(site_, workloads_, dice_(), faults_.empty());
    traffic.let_run(dice_() % 300);
    const std::size_t depth = faults_.size() > 1 ? 1 + (dice_() % 2) : faults_.size();
    strike(traffic, (seed_ * cycles_per_store) + number, depth, /*is_alone=*/depth == 1);
    traffic.demand_progress();
    const std::uint64_t steps = traffic.stop();

    for (const auto& each : workloads_) until_it_answers([&] { each->check(checker_); });
    until_it_answers([&] { followers_.run(site_.db()); });
    return steps;
  }

 private:
  void strike(load& traffic, std::uint64_t cycle, std::size_t depth, bool is_alone) {
    if (depth == 0) return traffic.let_run(20 + (dice_() % 100));
    std::vector<machine>& machines = site_.machines();
    const scene at{machines[dice_() % machines.size()], traffic, dice_, cycle, is_alone};
    faults_[dice_() % faults_.size()](at, [&] { strike(traffic, cycle, depth - 1, is_alone); });
  }

  static void until_it_answers(const std::function<void()>& check) {
    error failure;
    eventually([&] { return !is_excusable((failure = outcome_of_call(check)).code()); });
    demand(!failure, "a check ended as {}", to_string(failure));
  }

  const std::vector<fault> faults_;
  const std::uint64_t seed_;
  std::mt19937_64 dice_;
  deployment site_;
  audit followers_;
  worker checker_;
  std::vector<std::unique_ptr<workload>> workloads_;
};

}  // namespace

void run(const scenario& chosen) {
  std::uint64_t steps = 0;
  std::size_t cycle = 0;
  for (std::uint64_t seed = test_seed(); cycle < chosen.cycles; ++seed) {
    try {
      trial current(chosen, seed);
      do {
        steps += current.run_cycle(cycle % cycles_per_store);
      } while (++cycle < chosen.cycles && cycle % cycles_per_store != 0);
    } catch (const std::exception& found) {
      BOOST_FAIL("breach in cycle " << cycle % cycles_per_store
                                    << " of TABLECAST_TEST_SEED=" << seed << ": " << found.what());
    }
  }
  BOOST_TEST_MESSAGE(boost::unit_test::framework::current_test_case().full_name()
                     << ": " << cycle << " cycles, " << steps << " steps");
  BOOST_TEST(steps > chosen.cycles);
}

}  // namespace tablecast::testing
