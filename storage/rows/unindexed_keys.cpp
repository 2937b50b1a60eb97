#include "rows/unindexed_keys.hpp"

#include <algorithm>

namespace tablecast {
namespace {

/// Fewer are quicker to scan again than is worth the memory.
constexpr std::size_t hashes_worth_keeping = 64;

/// Visits the rows that are stored, and then those in flight. A key may come twice.
void scan_with_queue(pool& home, const key_interval& keys, const database::visitor& visit) {
  // A row leaves the queue only after it has reached the database, so the queue is read first.
  const auto queued = home.commits().queued_in(keys);
  home.data().scan(column::rows, keys, direction::ascending, {}, visit);
  for (const auto& [key, stored] : queued) visit(key, stored);
}

}  // namespace

bool unindexed_keys::has_any(const local_index& index) {
  if (index.backfill_from()) return true;
  by_index_.erase(index.shape->index().id);
  return false;
}

std::vector<std::string> unindexed_keys::candidates(const hosted_range& range,
                                                    const local_index& index,
                                                    const std::string& partition_key,
                                                    const std::vector<std::string>& index_keys) {
  const std::optional<std::string> backfill_from = index.backfill_from();
  if (!backfill_from || index_keys.empty()) return {};
  const shard_ref shard = range.span().shard;
  const key_interval unindexed{std::max(*backfill_from, row_key_of(shard, partition_key, "")),
                               row_key_of(shard, partition_key, end_of_keys)};
  if (unindexed.low >= unindexed.high) return {};

  const std::hash<std::string> hash;
  partition_hashes& kept = by_index_[index.shape->index().id];
  if (const auto known = kept.find(partition_key);
      known != kept.end() && std::ranges::none_of(index_keys, [&](const std::string& each) {
        return std::ranges::binary_search(known->second, hash(each));
      })) {
    return {};
  }

  std::vector<std::string> found;
  std::vector<std::size_t> hashes;
  entity_key key;
  record body;
  scan_with_queue(*range.home, unindexed, [&](std::string_view row, std::string_view stored) {
    decode_row_key(row, key);
    body.decode(stored);
    for (const std::string& each : index.shape->keys_of(key, body)) {
      hashes.push_back(hash(each));
      if (std::ranges::binary_search(index_keys, each)) found.emplace_back(row);
    }
    return true;
  });
  if (hashes.size() >= hashes_worth_keeping) {
    std::ranges::sort(hashes);
    kept[partition_key] = std::move(hashes);
  }
  return found;
}

}  // namespace tablecast
