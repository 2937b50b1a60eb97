#include "faults/node_losses.hpp"

#include "faults/copies.hpp"

#include <fmt/ranges.h>
#include <boost/test/unit_test.hpp>

#include <future>

namespace tablecast::testing::faults {
namespace {

using namespace std::chrono_literals;

struct tally {
  std::map<std::string, std::size_t> losses;
  std::multiset<std::int64_t> failover_ms;
};

tally& so_far() {
  static tally all;
  return all;
}

void report_tally() {
  const auto& [losses, times] = so_far();
  BOOST_TEST_MESSAGE(
      fmt::format("{}; failover in ms: median {}, longest {}, over 5000: {} of {}", losses,
                  *std::next(times.begin(), std::ssize(times) / 2), *times.rbegin(),
                  std::distance(times.upper_bound(5000), times.end()), times.size()));
}

void lose(const scene& at, const std::string& kind, const std::function<void()>& strike) {
  if (at.is_alone) await_sound_copies(at.site.db());
  wait_for_a_bad_moment(at);
  const time_point began = steady_now();
  strike();
  ++so_far().losses[at.is_alone ? kind : kind + " beside another"];
  if (!at.is_alone) return;

  std::vector<std::future<void>> probes;
  for (const std::string& each : at.site.pools()) {
    probes.push_back(std::async(std::launch::async, [&, each] {
      until_it_answers("a probe", [&] { result<void>(probe(at.site.db(), each)).value(); });
    }));
  }
  for (std::future<void>& each : probes) each.get();
  so_far().failover_ms.insert((steady_now() - began) / 1ms);
  report_tally();
  at.traffic.demand_progress();
}

/// Not a wait: it spreads the next fault over the failover.
void linger(const scene& at) {
  if (!at.is_alone) std::this_thread::sleep_for(at.draw(3500) * 1ms);
}

}  // namespace

void lost_process(const scene& at, interlude meanwhile) {
  if (std::exchange(at.victim.is_lost, true)) return meanwhile();
  lose(at, "killed", [&] { at.victim.runs->kill(); });
  linger(at);
  meanwhile();
  at.victim.start();
  at.victim.is_lost = false;
}

void frozen_process(const scene& at, interlude meanwhile) {
  if (std::exchange(at.victim.is_lost, true)) return meanwhile();
  lose(at, "frozen", [&] { at.victim.runs->freeze(true); });
  linger(at);
  meanwhile();
  at.victim.runs->freeze(false);
  at.victim.is_lost = false;
}

void lost_machine(const scene& at, interlude meanwhile) {
  // Two copies survive the loss of one disk, but not while the other is being built.
  if (std::ranges::any_of(at.site.machines(), &machine::is_lost))
    return lost_process(at, meanwhile);
  await_sound_copies(at.site.db());
  at.victim.is_lost = true;
  lose(at, "deleted", [&] {
    at.victim.runs->kill();
    remove_all(at.victim.directory);
  });
  linger(at);
  meanwhile();
  remove_lost_node(at.site.db(), at.victim.directory.filename());
  at.victim.start();
  at.victim.is_lost = false;
}

void stopped_node(const scene& at, interlude meanwhile) {
  if (at.is_alone) await_sound_copies(at.site.db());
  std::ignore = at.victim.runs->obey(order::close);
  meanwhile();
  at.victim.start();
}

}  // namespace tablecast::testing::faults
