// Which faults meet which way of reaching the store, and for how many cycles.

#include "faults/node_losses.hpp"
#include "faults/scenario.hpp"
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

BOOST_AUTO_TEST_CASE(a_node_that_was_cut_off_for_a_moment_knows_the_new_definitions) {
  real_deployment site(way::cluster, test_seed());
  const store db = site.db();
  // The client has connected to the last node, and asks it about the tables that it does not know.
  const auto while_cut_off = [&link = site.machines().back().links.front()](const auto& change) {
    link.become(relay::condition::cut);
    auto outcome = change();
    link.become(relay::condition::sound);
    return outcome;
  };
  const auto first_answer_to = [](const auto& call) {
    errc answer = errc::ok;
    eventually([&] { return !is_excusable(answer = call().error().code()); });
    return answer;
  };
  const table rows = while_cut_off([&] { return db.create_table("rows", {.pool = "a"}); }).value();
  BOOST_TEST(first_answer_to([&] { return rows.insert({"p", "r"}); }) == errc::ok);
  while_cut_off([&] { return db.drop_table("rows"); }).value();
  BOOST_TEST(first_answer_to([&] { return db.open_table("rows"); }) == errc::table_not_found);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(replicated)

BOOST_AUTO_TEST_CASE(calm) { run({way::replicated, {}, amount(2, 20)}); }

BOOST_AUTO_TEST_CASE(node_losses) {
  run({way::replicated, {lost_process, frozen_process, lost_machine}, amount(4, 160)});
}

BOOST_AUTO_TEST_CASE(restarts) { run({way::replicated, {stopped_node}, amount(2, 40)}); }
BOOST_AUTO_TEST_CASE(mixed) { run({way::replicated, across_a_network(), amount(4, 60)}); }

BOOST_AUTO_TEST_SUITE_END()

// Each passes, and must fail in test-planted when the bug of that name is switched on.
BOOST_AUTO_TEST_SUITE(planted, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(early_acknowledgement) { run({way::embedded, {power_loss}, 100}); }
BOOST_AUTO_TEST_CASE(no_generation_check) { run({way::embedded, {stalled_threads}, 100}); }
BOOST_AUTO_TEST_CASE(dropped_log_entry) { run({way::embedded, {}, 100}); }
BOOST_AUTO_TEST_CASE(unlocked_reads) { run({way::embedded, {}, 600}); }
BOOST_AUTO_TEST_CASE(early_standby) { run({way::replicated, {stopped_node}, 20}); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace tablecast::testing
