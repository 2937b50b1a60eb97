#include "simulation/disasters.hpp"

#include "faults/copies.hpp"
#include "faults/load.hpp"

#include <list>

namespace tablecast::simulation {

using namespace std::chrono_literals;
using testing::demand;

disasters::disasters(world& around, simulated_cluster& target) : world_(around), target_(target) {
  testing::create_probe_table(target_.db(), target_.pools());
}

void disasters::strike(const std::function<void()>& meanwhile) {
  if (target_.copies() == 1) return meanwhile();
  using disaster = void (disasters::*)(machine&, interlude);
  const std::array<std::pair<std::string_view, disaster>, 8> all = {
      {{"killed", &disasters::kill},
       {"frozen", &disasters::freeze},
       {"cut_off", &disasters::cut_off},
       {"lost_disk", &disasters::lose_disk},
       {"lost_etcd", &disasters::lose_etcd},
       {"copies", &disasters::change_copies},
       {"rolling_restart", &disasters::restart_all},
       {"drain", &disasters::drain}}};
  const auto& [name, bring_about] = all[world_.threads.draw(all.size())];
  machine& victim = target_.nodes()[world_.threads.draw(target_.nodes().size())];

  testing::await_sound_copies(target_.db());
  sleep_for(world_.threads.draw(1s));
  world_.events.note(fmt::format("disaster {} strikes at {}", name, victim.name()));
  (this->*bring_about)(victim, meanwhile);
  ++counts_[name];
}

error disasters::write_and_read(const std::string& partition) const {
  return testing::probe(target_.db(), partition);
}

void disasters::demand_failover(std::string_view cause) const {
  const time_point began = steady_now();
  std::list<thread> probes;
  for (const std::string& each : target_.pools()) {
    probes.emplace_back([&, each] {
      const error failure = write_and_read(each);
      const auto waited = (steady_now() - began) / 1ms;
      demand(!failure && waited <= 5000, "{} ms after a node was {}, a call ended as {}", waited,
             cause, to_string(failure));
    });
  }
  for (thread& each : probes) each.join();

  // The transactions that the node had under way must have let go of their entities too.
  const error failure = target_.db().get_many(testing::wired_accounts()).error();
  const auto waited = (steady_now() - began) / 1ms;
  demand(!failure && waited <= 7000, "{} ms after a node was {}, a read of accounts ended as {}",
         waited, cause, to_string(failure));
}

void disasters::demand_no_failure(std::string_view during,
                                  const std::function<void()>& work) const {
  bool has_ended = false;
  std::list<thread> probes;
  for (const std::string& each : target_.pools()) {
    probes.emplace_back([&, each] {
      while (!has_ended) {
        const error failure = write_and_read(each);
        demand(!failure, "during {}, a call ended as {}", during, to_string(failure));
        sleep_for(20ms);
      }
    });
  }
  work();
  has_ended = true;
  for (thread& each : probes) each.join();
}

void disasters::kill(machine& victim, interlude meanwhile) {
  victim.crash(/*loses_power=*/world_.threads.draw(2) == 0);
  demand_failover("killed");
  meanwhile();
}

void disasters::freeze(machine& victim, interlude meanwhile) {
  process& frozen = *victim.running();
  ++frozen.frozen;
  demand_failover("frozen");
  world_.threads.thaw(frozen);
  meanwhile();
}

void disasters::cut_off(machine& victim, interlude meanwhile) {
  std::vector<network::path> paths;
  for (const std::string& other : target_.machine_names()) {
    if (other != victim.name())
      paths.insert(paths.end(), {{victim.name(), other}, {other, victim.name()}});
  }
  for (const network::path& each : paths) world_.paths.add(network::trouble::cut, each);
  demand_failover("cut off");
  for (const network::path& each : paths) world_.paths.remove(network::trouble::cut, each);
  meanwhile();
}

void disasters::lose_disk(machine& victim, interlude meanwhile) {
  victim.lose_disk();
  thread operating([&] {
    testing::remove_lost_node(target_.db(), victim.name());
    victim.replace();
  });
  meanwhile();
  operating.join();
}

void disasters::lose_etcd(machine& /*victim*/, interlude meanwhile) {
  world_.etcd.wipe();
  sleep_for(world_.threads.draw(3s));
  testing::until_it_answers("refounding", [&] { target_.db().admin().refound().value(); });
  for (const std::string& each : target_.pools()) {
    testing::until_it_answers("a write after refounding",
                              [&] { result<void>(write_and_read(each)).value(); });
  }
  testing::await_sound_copies(target_.db());
  meanwhile();
}

void disasters::change_copies(machine& /*victim*/, interlude meanwhile) {
  const auto set = [&](std::uint32_t copies) {
    testing::until_it_answers("a change of the copies",
                              [&] { target_.db().admin().set_copies(copies).value(); });
  };
  thread operating([&] {
    for (int change = 0; change < 3; ++change) {
      set(1 + static_cast<std::uint32_t>(world_.threads.draw(3)));
      sleep_for(world_.threads.draw(4s));
    }
    set(target_.copies());
  });
  meanwhile();
  operating.join();
}

void disasters::restart_all(machine& /*victim*/, interlude meanwhile) {
  demand_no_failure("a rolling restart", [&] {
    for (machine& each : target_.nodes()) {
      each.reopen();
      testing::poll_until(10ms, [&] { return !each.is_open(); });
      target_.await_nodes();
      testing::await_sound_copies(target_.db());
    }
  });
  meanwhile();
}

void disasters::drain(machine& victim, interlude meanwhile) {
  target_.note_drain();
  demand_no_failure("a drain", [&] {
    for (const bool is_drained : {true, false}) {
      testing::until_it_answers("a drain", [&] {
        target_.db().admin().drain_node(victim.name(), is_drained, 30s).value();
      });
    }
  });
  meanwhile();
}

}  // namespace tablecast::simulation
