#include "range_scan.hpp"

#include <algorithm>

namespace tablecast {

std::optional<range_scan> range_scan::of(const range_map::range_ptr& range,
                                         const range_place& place, expired_rows expired,
                                         const wait_check& check_wanted) {
  auto reader = std::make_shared<range_reader>(range);
  if (place.waits_for == snapshot_wait::inherited_intents)
    range->home->intents().wait_for_inherited(range->span(), check_wanted);
  const auto freeze = [&] { return reader->freeze(expired, check_wanted); };
  const auto partition = [&] {
    return lock_keys{
        lock_key::of(partition_start_key(place.shard, place.partition_key), lock_mode::read)};
  };
  const bool is_current =
      place.waits_for == snapshot_wait::partition
          ? range->home->locks().read_between_transactions(partition, check_wanted, freeze)
          : freeze();
  if (!is_current) return std::nullopt;
  return range_scan{std::move(reader), range->meter};
}

range_scan range_scan::at(data_source& store, const range_place& place, expired_rows expired,
                          const wait_check& check_wanted) {
  while (const auto range = store.map.find_range(place)) {
    if (auto frozen = of(range, place, expired, check_wanted)) return std::move(*frozen);
  }
  return {store.open_remote(place, expired)};
}

// Rows that are only examined do not count, or one long scan would pass for a hot range.
scan_progress range_scan::step(const scan_spec& spec, const scan_quota& quota,
                               std::deque<found_entity>& out) {
  scan_progress progress = rows->scan(seeks, spec, quota, out);
  const std::size_t operations = spec.count_only ? 1 : std::max<std::size_t>(progress.matched, 1);
  if (meter) meter->record(progress.last_partition, operations);
  return progress;
}

std::vector<std::optional<entity>> range_scan::get_many(const std::vector<entity_key>& keys) const {
  for (const entity_key& key : keys) {
    if (meter) meter->record(key.partition_key, 1);
  }
  return rows->get_many(keys);
}

}  // namespace tablecast
