#include "supervisor/node.hpp"

#include "recovery.hpp"

namespace tablecast {

node::node(const std::filesystem::path& path, const options& settings, std::size_t threads,
           const surroundings& world)
    : directory(path, settings.create_if_missing),
      context{database_resources(settings.memory_budget / 8 * 7, world.file_system),
              stamp_clock(world.wall_time), settings.durability, settings.memory_budget / 16},
      catalog(directory.path() / "catalog", context.resources, directory.mode()),
      pools(directory, catalog, context, settings.pools),
      lookups(catalog),
      events(catalog),
      supervisor(map, threads) {
  const std::vector<pool_ptr> all = pools.all();
  recover_moves(all);

  std::vector<table_record> tables = catalog.tables();
  std::erase_if(tables, [&](const table_record& table) {
    if (table.ready) return false;
    erase_table_data(all, table.id);
    catalog.erase(table);
    return true;
  });

  auto ranges = load_ranges(all, tables);
  pools.store_options();
  directory.mark_created();
  for (const table_record& record : tables) {
    const auto table = std::make_shared<served_table>(record, context.clock);
    table->log->trim(all);
    supervisor.replace(region::of_table(record.id), std::move(ranges[record.id]));
    map.put_table(table);
  }
}

// Compaction flushes the write buffer, which is not worth doing for a little.
void node::reclaim(const pool_ptr& home, const region& erased, std::uint64_t bytes) {
  constexpr std::uint64_t worthwhile_bytes = 4 << 20;
  if (bytes < worthwhile_bytes) return;
  std::ignore = janitor.post([this, home, erased] { home->reclaim(erased, is_closing); });
}

}  // namespace tablecast
