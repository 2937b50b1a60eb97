// Which faults meet which way of reaching the store, and for how many cycles.

#include "faults/trial.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {
namespace {

using namespace faults;

const std::vector<fault> in_any_process = {power_loss, failed_step, clock_step, stalled_threads,
                                           actor_exception};

std::vector<fault> across_a_network() {
  std::vector<fault> all = in_any_process;
  all.insert(all.end(), {faults::kill, cut_links, frozen_links});
  return all;
}

BOOST_AUTO_TEST_SUITE(embedded)

constexpr way here = way::embedded;

BOOST_AUTO_TEST_CASE(calm) { run({here, {}, amount(3, 40)}); }
BOOST_AUTO_TEST_CASE(power_losses) { run({here, {power_loss}, amount(10, 1000)}); }
BOOST_AUTO_TEST_CASE(failed_steps) { run({here, {failed_step}, amount(10, steps_swept)}); }
BOOST_AUTO_TEST_CASE(full_disks) { run({here, {full_disk}, amount(1, 10)}); }
BOOST_AUTO_TEST_CASE(flips) { run({here, {flipped_bytes}, amount(3, 100)}); }
BOOST_AUTO_TEST_CASE(clock_steps) { run({here, {clock_step}, amount(4, 40)}); }
BOOST_AUTO_TEST_CASE(stalls) { run({here, {stalled_threads}, amount(2, 20)}); }
BOOST_AUTO_TEST_CASE(exceptions) { run({here, {actor_exception}, amount(6, 60)}); }
BOOST_AUTO_TEST_CASE(mixed) { run({here, in_any_process, amount(6, 100)}); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(remote)

BOOST_AUTO_TEST_CASE(calm) { run({way::remote, {}, amount(2, 20)}); }
BOOST_AUTO_TEST_CASE(kills) { run({way::remote, {faults::kill}, amount(10, 1000)}); }
BOOST_AUTO_TEST_CASE(mixed) { run({way::remote, across_a_network(), amount(6, 60)}); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(gateway)

BOOST_AUTO_TEST_CASE(calm) { run({way::gateway, {}, amount(2, 20)}); }
BOOST_AUTO_TEST_CASE(mixed) { run({way::gateway, across_a_network(), amount(6, 60)}); }

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(cluster)

BOOST_AUTO_TEST_CASE(calm) { run({way::cluster, {}, amount(2, 20)}); }
BOOST_AUTO_TEST_CASE(links) { run({way::cluster, {cut_links, frozen_links}, amount(3, 20)}); }
BOOST_AUTO_TEST_CASE(clocks) { run({way::cluster, {clock_step, faults::kill}, amount(5, 40)}); }
BOOST_AUTO_TEST_CASE(power_losses) { run({way::cluster, {power_loss}, amount(5, 100)}); }
BOOST_AUTO_TEST_CASE(mixed) { run({way::cluster, across_a_network(), amount(5, 60)}); }

BOOST_AUTO_TEST_SUITE_END()

// Each passes, and must fail in test-planted when the bug of that name is switched on.
BOOST_AUTO_TEST_SUITE(planted, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(early_acknowledgement) { run({way::embedded, {power_loss}, 100}); }
BOOST_AUTO_TEST_CASE(no_generation_check) { run({way::embedded, {stalled_threads}, 100}); }
BOOST_AUTO_TEST_CASE(dropped_log_entry) { run({way::embedded, {}, 100}); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
