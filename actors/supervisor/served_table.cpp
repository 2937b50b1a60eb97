#include "supervisor/served_table.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace tablecast {

served_table::served_table(table_record record, stamp_clock& clock)
    : table_record(std::move(record)),
      log(std::make_shared<change_log>(id, clock)),
      live_expiry(std::make_shared<table_expiry>(expiry, clock)) {
  if (feed) feed_cursor = std::make_shared<change_log::cursor>(log, feed->horizon);
}

std::shared_ptr<live_index> served_table::add_live_index(const index_record& index,
                                                         const index_progress& stored,
                                                         const upkeep_options& upkeep) {
  return live_indexes.emplace_back(std::make_shared<live_index>(
      std::make_shared<const index_shape>(index, shard_key), log, stored, upkeep));
}

std::shared_ptr<live_index> served_table::find_index(std::string_view index_name) const {
  for (const auto& each : live_indexes) {
    const index_record& record = each->record();
    if (!record.is_dropped && boost::iequals(record.name, index_name, std::locale::classic()))
      return each;
  }
  return nullptr;
}

std::shared_ptr<live_index> served_table::index(std::string_view index_name) const {
  if (auto found = find_index(index_name)) return found;
  throw exception(errc::index_not_found,
                  fmt::format("table {} has no index or view {}", name, excerpt(index_name)));
}

bool served_table::wait_for_room(live_index::clock::time_point until) const {
  return std::ranges::all_of(live_indexes,
                             [&](const auto& each) { return each->wait_for_room(until); });
}

write_rules served_table::rules() const {
  write_rules made{feed ? log : nullptr, {}, expiry.is_set() ? live_expiry : nullptr};
  for (const auto& each : live_indexes) {
    if (each->log()) {
      made.log = log;
    } else if (!each->record().is_dropped) {
      // Any entity may lack its rows in an index that is outdated.
      made.local_indexes.push_back({each->shape(), [each] {
                                      return each->record().is_outdated
                                                 ? std::string()
                                                 : each->progress().backfill_from;
                                    }});
    }
  }
  return made;
}

}  // namespace tablecast
