#include "simulation/nemesis.hpp"

#include <array>
#include <list>

namespace tablecast::simulation {

using namespace std::chrono_literals;

nemesis::nemesis(world& around, simulated_cluster& target) : world_(around), target_(target) {
  const kind all[] = {{"crash", &nemesis::crash},
                      {"crash_on_disk", &nemesis::crash_on_disk},
                      {"restart", &nemesis::restart},
                      {"freeze", &nemesis::freeze},
                      {"etcd_freeze", &nemesis::freeze_etcd},
                      {"stall", &nemesis::stall},
                      {"clock_step", &nemesis::step_clock},
                      {"exception", &nemesis::throw_in_actor},
                      {"reset", &nemesis::reset_connection},
                      {"partition", &nemesis::partition},
                      {"delay", &nemesis::delay},
                      {"loss", &nemesis::lose}};
  while (kinds_.empty()) {
    for (const kind& each : all) {
      if (toss()) kinds_.push_back(each);
    }
  }
}

void nemesis::strike_for(duration length) {
  // With many faults at once little gets done, and with few they rarely meet.
  const duration gap_max = 100ms + threads_.draw(900ms);
  std::list<thread> striking;
  for (const time_point end = steady_now() + length; steady_now() < end;) {
    sleep_for(threads_.draw(gap_max));
    const kind& chosen = kinds_[threads_.draw(kinds_.size())];
    machine& victim = target_.nodes()[threads_.draw(target_.nodes().size())];
    striking.emplace_back([this, &chosen, &victim] {
      if ((this->*chosen.inject)(victim)) ++faults_[chosen.name];
    });
  }
  for (thread& each : striking) each.join();
  for (machine& each : target_.nodes()) each.start();
  world_.events.note("the faults have ended");
}

void nemesis::linger() const { sleep_for(threads_.draw(threads_.draw(4) == 0 ? 5000ms : 400ms)); }

bool nemesis::crash(machine& victim) const {
  if (victim.running() == nullptr) return false;
  victim.crash(/*loses_power=*/toss());
  linger();
  victim.start();
  return true;
}

bool nemesis::crash_on_disk(machine& victim) const {
  const process* const doomed = victim.running();
  if (doomed == nullptr) return false;
  victim.crash_after(threads_.draw(toss() ? 10 : 120), /*loses_power=*/toss());
  linger();
  const bool has_struck = !victim.cancel_crash() && doomed->is_dead;
  victim.start();
  return has_struck;
}

bool nemesis::restart(machine& victim) const {
  if (!victim.is_open()) return false;
  world_.events.note(victim.name() + " is told to restart");
  victim.reopen();
  return true;
}

bool nemesis::freeze(machine& victim) const { return freeze_process(victim.running()); }

bool nemesis::freeze_etcd(machine& /*victim*/) const { return freeze_process(&world_.etcd.host()); }

bool nemesis::freeze_process(process* frozen) const {
  if (frozen == nullptr) return false;
  world_.events.note(frozen->machine + " freezes");
  ++frozen->frozen;
  linger();
  threads_.thaw(*frozen);
  world_.events.note(frozen->machine + " thaws");
  return true;
}

bool nemesis::stall(machine& victim) const {
  process* const slowed = victim.running();
  if (slowed == nullptr) return false;
  world_.events.note(victim.name() + "'s threads stall");
  ++slowed->slowed;
  linger();
  --slowed->slowed;
  return true;
}

bool nemesis::step_clock(machine& victim) const {
  const std::array<std::chrono::milliseconds, 4> sizes = {200ms, 1s, 90s, 24h};
  const auto step = sizes[threads_.draw(sizes.size())] * (toss() ? 1 : -1);
  world_.events.note(fmt::format("{}'s clock steps by {} ms", victim.name(), step.count()));
  target_.note_clock_step();
  victim.step_clock(step);
  linger();
  victim.step_clock(-step);
  world_.events.note(fmt::format("{}'s clock steps back by {} ms", victim.name(), step.count()));
  return true;
}

bool nemesis::throw_in_actor(machine& victim) const {
  const std::size_t number = threads_.draw(static_cast<std::size_t>(actor_kind::index) + 1);
  world_.events.note(fmt::format("an actor of kind {} on {} is to throw", number, victim.name()));
  victim.throw_in(static_cast<actor_kind>(number));
  linger();
  return !victim.cancel_exception();
}

bool nemesis::reset_connection(machine& victim) const {
  world_.events.note("a connection of " + victim.name() + " breaks");
  return world_.sockets.reset_one(victim.name());
}

// Either all of the victim's paths or those to one machine, and in one direction or both.
bool nemesis::disturb_paths(const machine& victim, network::trouble trouble,
                            std::string_view word) const {
  std::vector<std::string> others = target_.machine_names();
  std::erase(others, victim.name());
  if (toss()) others = {toss() ? others.back() : others[threads_.draw(others.size())]};
  const std::size_t directions = threads_.draw(4);

  std::vector<network::path> disturbed;
  std::string names;
  for (const std::string& other : others) {
    if (directions != 0) disturbed.emplace_back(victim.name(), other);
    if (directions != 1) disturbed.emplace_back(other, victim.name());
  }
  for (const network::path& each : disturbed) {
    world_.paths.add(trouble, each);
    names += fmt::format(" {}>{}", each.first, each.second);
  }
  world_.events.note(fmt::format("{}:{}", word, names));
  linger();
  for (const network::path& each : disturbed) world_.paths.remove(trouble, each);
  world_.events.note(fmt::format("no longer {}:{}", word, names));
  return true;
}

}  // namespace tablecast::simulation
