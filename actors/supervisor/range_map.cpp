#include "supervisor/range_map.hpp"

#include "validation.hpp"

namespace tablecast {
namespace {

/// Null if the table is there, and the place is in none of its entries.
template <class Map, class Tables>
typename Map::mapped_type entry_at(const Map& entries, const Tables& tables,
                                   const range_place& place) {
  const auto* found = place.candidate_in(entries);
  if (found != nullptr && place.is_in((*found)->span())) return *found;
  if (!tables.contains(place.shard.table)) throw exception(dropped_error());
  return nullptr;
}

template <class Pointer>
Pointer required(Pointer found) {
  if (!found) throw exception(moved_error());
  return found;
}

/// Leaves the old entries in `with`, so that they are destroyed after the lock is released.
template <class Map>
void swap_region(Map& entries, const region& keys, Map& with) {
  Map removed;
  for (auto next = entries.lower_bound(keys.low);
       next != entries.end() && next->first < keys.high;) {
    removed.insert(entries.extract(next++));
  }
  entries.merge(with);
  with.swap(removed);
}

}  // namespace

void range_map::note_activity() const {
  // Reading first keeps every caller from writing to the same cache line.
  if (!is_active_.load(std::memory_order_relaxed)) is_active_ = true;
}

range_map::table_ptr range_map::find_table(table_id id) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_by_id_.find(id);
  return found == tables_by_id_.end() ? nullptr : found->second;
}

range_map::table_ptr range_map::table(table_id id) const {
  if (auto found = find_table(id)) return found;
  throw exception(dropped_error());
}

range_map::table_ptr range_map::find_table(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : found->second;
}

range_map::table_ptr range_map::table(std::string_view name) const {
  if (auto found = find_table(name); found && !found->owner) return found;
  if (error illegal = check_table_name(name)) throw exception(std::move(illegal));
  throw exception(errc::table_not_found, "there is no table " + excerpt(name));
}

range_map::table_ptr range_map::table_or_index(std::string_view name) const {
  if (auto found = find_table(name)) return found;
  if (name.find('.') == std::string_view::npos) return table(name);
  throw exception(errc::index_not_found, "there is no index table " + excerpt(name));
}

std::vector<range_map::table_ptr> range_map::tables() const {
  const std::lock_guard lock(mutex_);
  std::vector<table_ptr> all;
  all.reserve(tables_.size());
  for (const auto& [name, each] : tables_) all.push_back(each);
  return all;
}

range_map::range_ptr range_map::find_range(const range_place& place) const {
  note_activity();
  const std::lock_guard lock(mutex_);
  return entry_at(ranges_, tables_by_id_, place);
}

range_map::range_ptr range_map::range_at(shard_ref shard, std::string_view partition_key) const {
  return required(find_range({shard, partition_key}));
}

range_map::range_ptr range_map::range_before(shard_ref shard,
                                             std::string_view partition_key) const {
  return required(find_range({shard, partition_key, /*is_below=*/true}));
}

range_map::inbox_ptr range_map::inbox_at(shard_ref shard, std::string_view partition_key) const {
  const std::lock_guard lock(mutex_);
  return required(entry_at(inboxes_, tables_by_id_, {shard, partition_key}));
}

std::vector<range_map::range_ptr> range_map::ranges_in(const region& keys) const {
  const std::lock_guard lock(mutex_);
  std::vector<range_ptr> found;
  const auto last = ranges_.lower_bound(keys.high);
  for (auto next = ranges_.lower_bound(keys.low); next != last; ++next) {
    found.push_back(next->second);
  }
  return found;
}

usage range_map::retired_usage(table_id table) const {
  const std::lock_guard lock(mutex_);
  const auto found = retired_.find(table);
  return found == retired_.end() ? usage() : found->second;
}

void range_map::put_table(const table_ptr& table) {
  const std::lock_guard lock(mutex_);
  tables_[table->name] = tables_by_id_[table->id] = table;
  note_activity();
}

void range_map::erase_table(const table_record& table) {
  const std::lock_guard lock(mutex_);
  // A rebuilt index takes over the name before its predecessor goes.
  const auto named = tables_.find(table.name);
  if (named != tables_.end() && named->second->id == table.id) tables_.erase(named);
  tables_by_id_.erase(table.id);
  retired_.erase(table.id);
}

std::vector<range_map::range_ptr> range_map::replace_ranges(const region& keys,
                                                            const std::vector<range_ptr>& ranges) {
  decltype(ranges_) swapped;
  for (const auto& range : ranges) swapped.emplace(range->span().first(), range);
  {
    const std::lock_guard lock(mutex_);
    swap_region(ranges_, keys, swapped);
    ++version_;
    for (const auto& [start, old] : swapped) {
      const auto next = ranges_.find(start);
      const bool keeps_meter = next != ranges_.end() && next->second->meter == old->meter;
      if (keeps_meter || !tables_by_id_.contains(start.shard.table)) continue;
      const usage done = old->meter->totals();
      retired_[start.shard.table].operations += done.operations;
      retired_[start.shard.table].written_bytes += done.written_bytes;
    }
  }
  note_activity();
  std::vector<range_ptr> replaced;
  for (auto& [start, range] : swapped) replaced.push_back(std::move(range));
  return replaced;
}

void range_map::replace_inboxes(const region& keys,
                                std::map<position, inbox_ptr, std::less<>> inboxes) {
  const std::lock_guard lock(mutex_);
  swap_region(inboxes_, keys, inboxes);
}

}  // namespace tablecast
