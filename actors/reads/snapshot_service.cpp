#include "reads/snapshot_service.hpp"

#include <cstddef>
#include <optional>
#include <string_view>

namespace tablecast {

future<open_snapshot::reply> snapshot_service::handle(open_snapshot asked) {
  const auto open = [this, asked, due = steady_now() + open_snapshot::traits.timeout / 2] {
    const auto check_wanted = [&] {
      if (closing_.stop_requested()) throw exception(closed_error());
      if (steady_now() > due)
        throw exception(errc::timed_out, "a pool has not finished its writes");
    };
    std::optional<range_scan> frozen;
    const range_place place{asked.place.shard, asked.place.partition_key, asked.is_below,
                            asked.waits_for};
    while (!frozen) {
      const auto range = context_.map.find_range(place);
      if (!range) throw exception(moved_error());
      frozen = range_scan::of(range, place, asked.expired, check_wanted);
    }
    const std::lock_guard lock(mutex_);
    kept_.emplace(++last_id_, kept_snapshot{*frozen, steady_now()});
    return std::pair(last_id_, frozen->span);
  };
  return readers_.run_blocking(open);
}

future<void> snapshot_service::handle(renew_snapshots asked) {
  const std::lock_guard lock(mutex_);
  for (const snapshot_id id : asked.snapshots) {
    if (const auto found = kept_.find(id); found != kept_.end())
      found->second.used_at = steady_now();
  }
  return ready_future();
}

future<void> snapshot_service::handle(close_snapshot asked) {
  const std::lock_guard lock(mutex_);
  kept_.erase(asked.snapshot);
  return ready_future();
}

future<get_entities::reply> snapshot_service::handle(get_entities asked) {
  return readers_.run_blocking(
      [rows = use(asked.snapshot), keys = std::move(asked.keys)] { return rows.get_many(keys); });
}

future<get_rows::reply> snapshot_service::handle(get_rows asked) {
  return readers_.run_blocking([scan = use(asked.snapshot), keys = std::move(asked.keys)] {
    return scan.rows->get_stored(keys);
  });
}

future<scan_entities::reply> snapshot_service::handle(scan_entities asked) {
  return readers_.run_blocking([this, asked = std::move(asked)] {
    range_scan scan = use(asked.snapshot);
    scan.seeks = asked.seeks;
    scan_entities::reply step;
    step.progress = scan.step(asked.spec, asked.quota, step.found);
    step.rest = std::move(scan.seeks);
    return step;
  });
}

future<scan_rows::reply> snapshot_service::handle(scan_rows asked) {
  return readers_.run_blocking([this, asked = std::move(asked)] {
    scan_rows::reply piece;
    std::size_t bytes = 0;
    const auto add = [&](std::string_view key, std::string_view stored) {
      piece.rows.emplace_back(key, stored);
      bytes += key.size() + stored.size();
      piece.has_more = bytes >= asked.bytes_max;
      return !piece.has_more;
    };
    use(asked.snapshot).rows->scan_stored(asked.keys, asked.order, add);
    return piece;
  });
}

range_scan snapshot_service::use(snapshot_id id) {
  const std::lock_guard lock(mutex_);
  const auto found = kept_.find(id);
  if (found == kept_.end()) throw exception(errc::moved, "the range's snapshot is gone");
  found->second.used_at = steady_now();
  return found->second.rows;
}

void snapshot_service::close_unused_since(time_point then) {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [&](const auto& each) { return each.second.used_at <= then; });
}

}  // namespace tablecast
