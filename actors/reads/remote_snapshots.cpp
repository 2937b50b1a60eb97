#include "reads/remote_snapshots.hpp"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <iterator>
#include <utility>
#include <vector>

namespace tablecast {

class remote_snapshots::snapshot final : public range_snapshot {
 public:
  snapshot(remote_snapshots& owner, std::string node, open_snapshot::reply opened)
      : owner_(owner), node_(std::move(node)), id_(opened.first), span_(std::move(opened.second)) {
    const std::lock_guard lock(owner_.mutex_);
    owner_.open_[node_].insert(id_);
  }

  ~snapshot() override {
    owner_.context_.log.watch("close a snapshot", nodes_.ask<close_snapshot>(node_, id_));
    const std::lock_guard lock(owner_.mutex_);
    owner_.open_[node_].erase(id_);
  }

  const range_span& span() const override { return span_; }

  get_entities::reply get_many(const std::vector<entity_key>& keys) const override {
    return nodes_.ask<get_entities>(node_, id_, keys).get();
  }

  // However large the rows are, a reply then stays far below the limit of a frame.
  get_rows::reply get_stored(const std::vector<std::string>& keys) const override {
    constexpr std::ptrdiff_t keys_max = 256;
    get_rows::reply found;
    for (auto next = keys.begin(); next != keys.end();) {
      const auto first = std::exchange(next, next + std::min(keys_max, keys.end() - next));
      std::ranges::move(nodes_.ask<get_rows>(node_, id_, std::vector(first, next)).get(),
                        std::back_inserter(found));
    }
    return found;
  }

  scan_progress scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                     std::deque<found_entity>& out) const override {
    scan_entities::reply step = nodes_.ask<scan_entities>(node_, id_, seeks, spec, quota).get();
    seeks = std::move(step.rest);
    std::ranges::move(step.found, std::back_inserter(out));
    return step.progress;
  }

  // Many visitors want only the first few rows.
  void scan_stored(const key_interval& keys, direction order,
                   const database::visitor& visit) const override {
    key_interval rest = keys;
    for (std::size_t bytes = 16 << 10;; bytes = std::min<std::size_t>(4 * bytes, 1 << 20)) {
      const scan_rows::reply piece = nodes_.ask<scan_rows>(node_, id_, rest, order, bytes).get();
      for (const auto& [key, stored] : piece.rows) {
        if (!visit(key, stored)) return;
      }
      if (!piece.has_more) return;
      const std::string& last = piece.rows.back().first;
      order == direction::ascending ? rest.low = successor(last) : rest.high = last;
    }
  }

 private:
  remote_snapshots& owner_;
  messenger& nodes_ = owner_.context_.nodes;
  const std::string node_;
  const snapshot_id id_;
  const range_span span_;
};

std::unique_ptr<range_snapshot> remote_snapshots::open(const range_place& place,
                                                       expired_rows expired) {
  messenger& nodes = context_.nodes;
  std::string node;
  const auto attempt = [&] {
    // The range may arrive here while it is being looked for.
    node = context_.map.find_range(place) ? nodes.name() : nodes.owner_of(place).node;
    return nodes.ask<open_snapshot>(node, position{place.shard, std::string(place.partition_key)},
                                    place.is_below, place.waits_for, expired);
  };
  open_snapshot::reply opened = nodes.with_retries<open_snapshot::reply>(attempt).get();
  return std::make_unique<snapshot>(*this, node, std::move(opened));
}

void remote_snapshots::renew() {
  std::unique_lock lock(mutex_);
  const auto open = open_;
  lock.unlock();
  for (const auto& [node, ids] : open) {
    if (ids.empty()) continue;
    context_.log.watch("renew snapshots", context_.nodes.ask<renew_snapshots>(
                                              node, std::vector(ids.begin(), ids.end())));
  }
}

}  // namespace tablecast
