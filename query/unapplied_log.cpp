#include "unapplied_log.hpp"

namespace tablecast {

// `start_` first holds the whole log, so that nothing is trimmed while the position is being read.
unapplied_log::unapplied_log(const table_reader& table, const live_index& index, datetime applied)
    : table_(table), start_(index.log(), datetime()) {
  start_.advance_to(index.is_followed_here() ? index.progress().applied : applied);
}

void unapplied_log::read(
    const std::function<void(const entity_key&, const row_change&)>& visit) const {
  data_source& store = table_.store();
  entity_key key;
  const datetime end = store.end_of_log(table_.table()).begun;
  store.read_log(table_.table(), start_.position(), end, log_read::as_written,
                 [&](const log_entry& entry) {
                   table_.check_may_go_on();
                   for (const row_change& row : entry.rows) {
                     if (decode_row_key(row.key, key)) visit(key, row);
                   }
                   return true;
                 });
}

void repeat_if_trimmed(const table_reader& table, const std::function<void()>& read) {
  while (true) {
    const result<void> outcome = detail::capture<void>(read);
    if (outcome.error() != errc::snapshot_expired) return outcome.value();
    table.check_may_go_on();
  }
}

}  // namespace tablecast
