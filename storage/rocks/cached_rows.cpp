#include "rocks/cached_rows.hpp"

#include <xxhash.h>

#include <algorithm>
#include <ranges>

namespace tablecast {

row_cache::row_key cached_rows::key_of(std::string_view key) const {
  return {key, XXH3_64bits_withSeed(key.data(), key.size(), seed_), epoch_};
}

cached_rows::lookup::lookup(cached_rows& rows, std::string_view key)
    : rows_(rows), writes_ended_(rows.writes_ended_), key_(rows.key_of(key)) {}

shared_bytes cached_rows::lookup::offer(std::string_view row) const {
  return rows_.cache_.offer(key_, row, [this] {
    return rows_.last_write_to(key_.hash) <= writes_ended_ && rows_.last_erasure_ <= writes_ended_;
  });
}

cached_rows::write::write(cached_rows& rows, std::span<const effects* const> batch)
    : rows_(rows), batch_(batch) {
  const std::uint64_t number = rows.writes_ended_ + 1;
  for (const effects* each : batch) {
    if (std::ranges::count(each->erasures, column::rows, &effects::erasure::in) > 0) {
      rows.last_erasure_ = number;
      rows.epoch_ = rows.cache_.new_epoch();
    }
    for (const effects::change& changed : each->changes) {
      if (changed.in != column::rows) continue;
      const std::uint64_t hash = rows.key_of(changed.key).hash;
      // The lock in `invalidate` publishes it.
      rows.last_write_to(hash).store(number, std::memory_order_relaxed);
      if (rows.cache_.invalidate(hash)) invalidated_.push_back(hash);
    }
  }
  std::ranges::sort(invalidated_);
}

// It goes backwards, since a batch may change a row twice, and no reader may see the first state.
void cached_rows::write::refill() const {
  if (invalidated_.empty() || rows_.last_erasure_ > rows_.writes_ended_) return;
  std::vector<bool> is_done(invalidated_.size());
  for (const effects* each : batch_ | std::views::reverse) {
    for (const effects::change& changed : each->changes | std::views::reverse) {
      if (changed.in != column::rows) continue;
      const row_cache::row_key key = rows_.key_of(changed.key);
      const auto found = std::ranges::lower_bound(invalidated_, key.hash);
      if (found == invalidated_.end() || *found != key.hash) continue;
      auto was_done = is_done[found - invalidated_.begin()];
      if (!was_done && changed.value) rows_.cache_.refill(key, *changed.value);
      was_done = true;
    }
  }
}

}  // namespace tablecast
