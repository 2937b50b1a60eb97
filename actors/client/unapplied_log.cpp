#include "client/unapplied_log.hpp"

namespace tablecast {

// `start_` first holds the whole log, so that nothing is trimmed while the position is being read.
unapplied_log::unapplied_log(const table_reader& table, const live_index& index, datetime applied)
    : table_(table), start_(index.log(), datetime()) {
  // In a cluster, only the supervisor's word counts.
  start_.advance_to(table.store().peers != nullptr ? applied : index.progress().applied);
}

void unapplied_log::read(
    const std::function<void(const entity_key&, const row_change&)>& visit) const {
  const table_log log = table_.log();
  entity_key key;
  log.read(start_.position(), log.last_begun(), [&](const log_entry& entry) {
    table_.check_may_go_on();
    for (const row_change& row : entry.rows) {
      if (decode_row_key(row.key, key)) visit(key, row);
    }
    return true;
  });
}

}  // namespace tablecast
