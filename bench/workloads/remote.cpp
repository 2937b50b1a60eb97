#include <tablecast/store.hpp>

#include "concurrent_inserts.hpp"
#include "contenders.hpp"
#include "dataset.hpp"
#include "support/server_process.hpp"

namespace tablecast::bench {
namespace {

measurement embedded(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  return insert_concurrently(open_table(given), entities);
}

measurement remote(const trial& given) {
  const auto entities = make_entities(given.scaled(concurrent_inserts));
  const examples::server_process server(given.directory);
  const store reached = store::connect(server.address()).value();
  return insert_concurrently(reached.ensure_table("bench").value(), entities);
}

}  // namespace

std::vector<contender> remote_insert_64() {
  return {{"remote", "a server process on loopback", remote},
          {"embedded", "its defaults", embedded}};
}

}  // namespace tablecast::bench
