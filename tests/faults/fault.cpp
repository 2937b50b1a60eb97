#include "faults/fault.hpp"

#include "system/fault_hook.hpp"

#include <thread>

namespace tablecast::testing::faults {
namespace {

using namespace std::chrono_literals;

/// More than opening a store takes.
constexpr std::size_t recovery_steps = 120;

void tell(const scene& at, order given, std::size_t number = 0) {
  std::ignore = at.victim.runs->obey(given, static_cast<std::int64_t>(number));
}

/// Waits for a planned mishap, unless another fault may keep it from coming.
void wait_for(const scene& at, order question) {
  if (!at.is_alone) return;
  at.traffic.run_until("the fault to take effect",
                       [&] { return at.victim.runs->obey(question) != errc::unavailable; });
}

void restart(const scene& at) {
  tell(at, order::mend);
  at.victim.start();
}

void set_links(const scene& at, relay::condition next) {
  for (relay& each : at.victim.links) each.become(next);
}

}  // namespace

void wait_for_a_bad_moment(const scene& at) {
  const std::array aims = {"", "", "backfills", "backups", "drops"};
  const std::string_view aim = aims[at.cycle % aims.size()];
  if (at.is_alone) at.traffic.wait_for_long_call(aim);
  // Not a wait: it spreads the moments over the call.
  std::this_thread::sleep_for(at.draw(aim == "backups" ? 30'000 : 2000) * 1us);
}

void kill(const scene& at, interlude meanwhile) {
  wait_for_a_bad_moment(at);
  at.victim.runs->kill();
  meanwhile();
  if (at.draw(2) == 0) {
    at.victim.runs->kill();
    tell(at, order::kill_at_step, at.draw(recovery_steps));
    tell(at, order::open);
    at.victim.runs->kill();
  }
  restart(at);
}

void power_loss(const scene& at, interlude meanwhile) {
  wait_for_a_bad_moment(at);
  tell(at, order::cut_power);
  meanwhile();
  if (at.draw(2) == 0) {
    tell(at, order::fail_step, at.draw(recovery_steps));
    tell(at, order::open);
    tell(at, order::cut_power);
  }
  restart(at);
}

void failed_step(const scene& at, interlude meanwhile) {
  constexpr std::uint64_t stride = 149;  // Coprime to the sweep, so a few cycles sample all of it.
  tell(at, order::crash);
  tell(at, order::fail_step, at.cycle * stride % steps_swept);
  const error failure = at.victim.runs->obey(order::open);
  demand(!failure || is_excusable(failure.code()), "opening ended as {}", to_string(failure));
  if (!failure) wait_for(at, order::reached_step);
  meanwhile();
  // After most failures, RocksDB writes nothing more until it is reopened.
  tell(at, at.draw(2) == 0 ? order::crash : order::cut_power);
  restart(at);
}

void full_disk(const scene& at, interlude meanwhile) {
  tell(at, order::fill_disk);
  meanwhile();
  tell(at, order::mend);
}

void clock_step(const scene& at, interlude meanwhile) {
  const std::array sizes = {1s, 90s, 86'400s};
  const std::int64_t seconds = sizes[at.draw(sizes.size())].count();
  at.victim.has_stepped_clock = true;
  std::ignore = at.victim.runs->obey(order::step_clock, at.draw(2) == 0 ? seconds : -seconds);
  meanwhile();
  // A node whose clock is a day off is fenced until that is corrected.
  if (seconds > 600) std::ignore = at.victim.runs->obey(order::step_clock, 0);
}

void stalled_threads(const scene& at, interlude meanwhile) {
  tell(at, order::stall_threads);
  meanwhile();
  at.traffic.let_run(500);
  tell(at, order::mend);
}

void actor_exception(const scene& at, interlude meanwhile) {
  constexpr std::uint64_t kinds = static_cast<std::uint64_t>(actor_kind::index) + 1;
  tell(at, order::throw_in_actor, at.cycle % kinds);
  // In a cluster, most nodes have no index to follow.
  if (at.victim.directory.filename() == "store") wait_for(at, order::has_thrown);
  meanwhile();
  tell(at, order::mend);
}

void cut_links(const scene& at, interlude meanwhile) {
  set_links(at, relay::condition::cut);
  meanwhile();
  set_links(at, relay::condition::sound);
}

// Either for a moment, or until its peers have given it up, so that old bytes arrive late.
void frozen_links(const scene& at, interlude meanwhile) {
  set_links(at, relay::condition::frozen);
  std::this_thread::sleep_for(at.draw(2) == 0 ? 50ms : 2500ms);
  set_links(at, relay::condition::sound);
  meanwhile();
}

}  // namespace tablecast::testing::faults
