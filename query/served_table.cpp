#include "served_table.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace tablecast {
namespace {

// What remains of a dropped local index has its id.
bool is_same_index(const index_record& a, const index_record& b) {
  return a.id == b.id && a.is_dropped == b.is_dropped;
}

const index_record* find_named(const table_record& table, std::string_view name,
                               bool is_replacement) {
  const auto found = std::ranges::find_if(table.indexes, [&](const index_record& each) {
    return !each.is_dropped && each.is_replacement == is_replacement &&
           is_same_name(each.name, name);
  });
  return found == table.indexes.end() ? nullptr : &*found;
}

}  // namespace

const index_record* find_index(const table_record& table, std::string_view name) {
  return find_named(table, name, /*is_replacement=*/false);
}

const index_record* find_replacement(const table_record& table, std::string_view name) {
  return find_named(table, name, /*is_replacement=*/true);
}

const consumer_record* find_consumer(const table_record& table, std::string_view name) {
  if (!table.feed) return nullptr;
  const auto found = std::ranges::find_if(
      table.feed->consumers, [&](const auto& each) { return is_same_name(each.name, name); });
  return found == table.feed->consumers.end() ? nullptr : &*found;
}

const consumer_record& consumer_of(const table_record& table, std::string_view name) {
  if (const consumer_record* found = find_consumer(table, name)) return *found;
  throw exception(errc::not_found,
                  fmt::format("the feed of {} has no consumer {}", table.name, excerpt(name)));
}

const index_record& index_of(const table_record& table, std::string_view name) {
  if (const index_record* found = find_index(table, name)) return *found;
  throw exception(errc::index_not_found,
                  fmt::format("table {} has no index or view {}", table.name, excerpt(name)));
}

served_table::served_table(const table_record& record, stamp_clock& clock)
    : table_record{record.id, {}},
      log(std::make_shared<change_log>(id, clock)),
      live_expiry(std::make_shared<table_expiry>(record.expiry, clock)) {}

// No later write may get a position that a follower starts at, or has already passed.
void served_table::adopt(const table_record& record, const catalog_snapshot& catalog,
                         const upkeep_options& upkeep) {
  const auto earlier = std::exchange(live_indexes, {});
  for (const index_record& index : record.indexes) {
    const auto kept = std::ranges::find_if(
        earlier, [&](const auto& each) { return is_same_index(each->record(), index); });
    if (kept != earlier.end()) {
      live_indexes.push_back(*kept);
      continue;
    }
    const auto stored = catalog.progress().find(index.id);
    if (stored == catalog.progress().end())
      throw exception(errc::corruption, "the catalog lacks the progress of index " + index.name);
    log->close_through(stored->second->applied);
    live_indexes.push_back(
        std::make_shared<live_index>(std::make_shared<const index_shape>(index, record.shard_key),
                                     log, *stored->second, upkeep));
  }

  if (!record.feed) {
    feed_cursor.reset();
  } else if (!feed_cursor) {
    log->close_through(record.feed->horizon);
    feed_cursor = std::make_shared<change_log::cursor>(log, record.feed->horizon);
  }
  table_record::operator=(record);
}

bool served_table::has_rules_of(const table_record& record) const {
  return std::ranges::equal(indexes, record.indexes, is_same_index) &&
         feed.has_value() == record.feed.has_value() && expiry == record.expiry;
}

std::shared_ptr<live_index> served_table::index(std::string_view index_name) const {
  return find_index(index_of(*this, index_name).id);
}

std::shared_ptr<live_index> served_table::find_index(table_id index_id) const {
  const auto found = std::ranges::find(indexes, index_id, &index_record::id);
  return found == indexes.end() ? nullptr : live_indexes[found - indexes.begin()];
}

datetime served_table::log_kept_after() const {
  datetime position = feed ? feed->horizon : datetime::max();
  for (const auto& each : live_indexes) {
    if (each->log() && each->state() != index_state::stale)
      position = std::min(position, each->stored_position());
  }
  return position;
}

write_rules served_table::rules() const {
  write_rules made{feed ? log : nullptr, {}, expiry.is_set() ? live_expiry : nullptr};
  made.logs_derived_rows = is_reference;
  for (const auto& each : live_indexes) {
    if (each->log()) {
      made.log = log;
      if (each->shape()->has_claims()) made.unique_indexes.push_back(each->shape());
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
