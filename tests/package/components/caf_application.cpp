#include <tablecast/caf.hpp>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/scoped_actor.hpp>

#include <iostream>

int main() {
  using namespace tablecast;
  caf::actor_system_config config;
  config.load<caf::io::middleman>();
  config.load<caf::openssl::manager>();
  add_message_types(config);
  caf::actor_system system(config);

  const store_actor hosted = spawn_store_actor(system, store::open("caf-data").value()).value();
  const caf::scoped_actor self(system);
  self->request(hosted, caf::infinite, messages::get{"films", {"Drama", "Heat"}})
      .receive(
          [](const messages::reply<messages::get>& film) { std::cout << film.error() << '\n'; },
          [](const caf::error& lost) { std::cout << to_string(lost) << '\n'; });
}
