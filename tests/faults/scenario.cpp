#include "faults/scenario.hpp"

#include "faults/trial.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

constexpr std::size_t cycles_per_store = 20;

/// The life of one store.
class store_under_faults {
 public:
  store_under_faults(const scenario& chosen, std::uint64_t seed)
      : faults_(chosen.faults),
        seed_(seed),
        dice_(seed),
        site_(chosen.reached, seed),
        work_(site_, seed) {}

  /// Returns how many steps succeeded.
  std::uint64_t run_cycle(std::size_t number) {
    return work_.run_cycle({.seed = dice_(), .is_calm = faults_.empty()}, [&](load& traffic) {
      traffic.let_run(dice_() % 300);
      const std::size_t depth = faults_.size() > 1 ? 1 + (dice_() % 2) : faults_.size();
      strike(traffic, (seed_ * cycles_per_store) + number, depth, /*is_alone=*/depth == 1);
    });
  }

 private:
  void strike(load& traffic, std::uint64_t cycle, std::size_t depth, bool is_alone) {
    if (depth == 0) return traffic.let_run(20 + (dice_() % 100));
    std::vector<machine>& machines = site_.machines();
    const scene at{site_, machines[dice_() % machines.size()], traffic, dice_, cycle, is_alone};
    faults_[dice_() % faults_.size()](at, [&] { strike(traffic, cycle, depth - 1, is_alone); });
  }

  const std::vector<fault> faults_;
  const std::uint64_t seed_;
  std::mt19937_64 dice_;
  real_deployment site_;
  trial work_;
};

}  // namespace

void run(const scenario& chosen) {
  std::uint64_t steps = 0;
  std::size_t cycle = 0;
  for (std::uint64_t seed = test_seed(); cycle < chosen.cycles; ++seed) {
    try {
      store_under_faults current(chosen, seed);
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
