#include "simulation/world.hpp"

#include "simulation/actor_driver.hpp"
#include "simulation/workers.hpp"

namespace tablecast::simulation {

environment world::make_environment() {
  environment made;
  made.read_clocks = [this] {
    constexpr std::chrono::sys_days start = std::chrono::year(2030) / 1 / 1;
    const auto elapsed = floor<ticks>(threads.elapsed());
    const auto origin = floor<ticks>(threads.running_process().origin.time_since_epoch());
    return clock_reading{start + elapsed, origin + elapsed};
  };
  made.make_workers = make_simulated_workers;
  made.make_transport = [this, &owner = threads.running_process()](
                            tls_role /*role*/, const auto& /*tls*/,
                            std::chrono::milliseconds patience) {
    return sockets.make_transport(owner, patience);
  };
  made.drive_actors = drive_actors;
  return made;
}

}  // namespace tablecast::simulation
