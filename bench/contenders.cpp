#include "contenders.hpp"

#include <tablecast/store.hpp>

#include "support/example.hpp"

namespace tablecast::bench {

std::vector<contender> on_every_system(const comparison_run& run) {
  const auto with = [&](const opener& open) {
    return [run, open](const trial& given) { return run(given, open); };
  };
  return {{"tablecast", "its defaults", with(tablecast_with_its_defaults())},
          {"rocksdb", "tablecast's options", with(rocksdb_with_our_options())},
          {"rocksdb", "its defaults", with(rocksdb_with_its_defaults())},
          {"sqlite", "rowids", with(sqlite_with_rowids())},
          {"sqlite", "no rowids", with(sqlite_without_rowids())},
          {"lmdb", "its defaults", with(lmdb())}};
}

std::unique_ptr<subject> loaded(const trial& given, const opener& open,
                                std::span<const entity> entities, reads coming) {
  std::unique_ptr<subject> system = open(given.directory);
  for (std::size_t i = 0; i < entities.size(); i += system->batch_max())
    system->insert(entities.subspan(i, system->batch_max()))();
  system.reset();
  system = open(given.directory);
  examples::expect(system->count() == entities.size(), "every entity is stored");
  if (coming == reads::by_key) {
    for (const entity& each : entities) system->read(each)();
  }
  return system;
}

table open_table(const trial& given) {
  return store::open(given.directory).value().ensure_table("bench").value();
}

}  // namespace tablecast::bench
