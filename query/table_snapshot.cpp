#include "table_snapshot.hpp"

#include <algorithm>

namespace tablecast {

const range_scan* table_snapshot::find(const range_place& place) const {
  const auto* found = place.candidate_in(held_);
  return found != nullptr && place.is_in((*found)->span) ? found->get() : nullptr;
}

range_scan table_snapshot::at(const range_place& place, const range_opener& open) {
  std::unique_lock lock(mutex_);
  if (const range_scan* held = find(place)) return *held;
  lock.unlock();
  range_scan opened = open(place);
  lock.lock();
  if (const range_scan* held = find(place)) return *held;

  // After a merge, the new snapshot also has partitions that earlier ones have.
  range_span& span = opened.span;
  const auto above = held_.lower_bound(std::pair(place.shard, place.partition_key));
  if (above != held_.end() && above->first.shard == span.shard)
    span.end = std::min(span.end, above->first.partition_key);
  if (above != held_.begin() && std::prev(above)->first.shard == span.shard)
    span.start = std::max(span.start, std::prev(above)->second->span.end);
  held_.emplace(span.first(), std::make_unique<range_scan>(opened));
  return opened;
}

void table_snapshot::clear() {
  const std::lock_guard lock(mutex_);
  held_.clear();
}

void table_snapshot::release_passed(table_id table, const std::string& partition_key,
                                    direction order) {
  const std::lock_guard lock(mutex_);
  std::erase_if(held_, [&](const auto& each) {
    const range_span& span = each.second->span;
    return span.shard.table == table &&
           (order == direction::ascending ? span.end <= partition_key : span.start > partition_key);
  });
}

}  // namespace tablecast
