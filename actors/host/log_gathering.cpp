#include "host/log_gathering.hpp"

#include "pool/range_copy.hpp"

namespace tablecast {

void gather_log_entries(const range_map& map) {
  for (const pool_ptr& home : map.pools()) {
    std::vector<pool_ptr> others = map.pools();
    std::erase(others, home);
    const auto is_home = [&](const row_change& row) {
      const auto range = map.find_range({shard_in(row.key), partition_in(row.key)});
      return range && range->home == home;
    };

    for (const range_map::table_ptr& table : map.tables()) {
      if (!table->rules().log) continue;
      effects batch;
      std::size_t bytes = 0;
      table->log->read(others, {}, change_log::position_max, [&](const log_entry& entry) {
        if (std::ranges::none_of(entry.rows, is_home)) return true;
        add_copy(table->id, entry, batch);
        if ((bytes += entry.stored_bytes) < range_copy::batch_bytes) return true;
        bytes = 0;
        home->apply(std::exchange(batch, {})).get();
        return true;
      });
      home->apply(std::move(batch)).get();
    }
  }
}

}  // namespace tablecast
