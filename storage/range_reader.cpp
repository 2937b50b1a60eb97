#include "range_reader.hpp"

#include "filter_node.hpp"
#include "record.hpp"

namespace tablecast {
namespace {

constexpr std::size_t bytes_per_work = 1024;
constexpr std::size_t comparisons_per_work = 32;

std::size_t selected_bytes(const record& body, const std::vector<std::string>& select) {
  std::size_t bytes = 0;
  for (const auto& [name, stored] : body.properties) {
    if (select.empty() || std::binary_search(select.begin(), select.end(), name)) {
      bytes += name.size() + stored.bytes.size();
    }
  }
  return bytes;
}

}  // namespace

bool range_reader::freeze() {
  snapshot_ = range_->home->data().take_snapshot();
  return !range_->tenure->has_ended();
}

std::optional<entity> range_reader::get(entity_key key) const {
  std::optional<entity> found;
  range_->home->data().read(column::rows, row_key_of(span().shard, key.partition_key, key.row_key),
                            snapshot_, [&](std::string_view stored) {
                              record body;
                              body.decode(stored);
                              found = body.to_entity(std::move(key));
                            });
  return found;
}

void range_reader::read_seek(const seek& keys, direction order,
                             const database::visitor& visit) const {
  const database& data = range_->home->data();
  const key_interval stored{row_key_of(span().shard, keys.low.partition_key, keys.low.row_key),
                            row_key_of(span().shard, keys.high.partition_key, keys.high.row_key)};
  if (keys.is_point()) {  // Only a point read can use the bloom filters.
    data.read(column::rows, stored.low, snapshot_,
              [&](std::string_view value) { visit(stored.low, value); });
  } else {
    data.scan(column::rows, stored, order, snapshot_, visit);
  }
}

scan_progress range_reader::scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                                 std::deque<found_entity>& out) const {
  const std::size_t work_per_row = 1 + (spec.where.root().comparisons / comparisons_per_work);
  scan_progress progress;
  entity_key key;
  record body;

  // Returns false, having left the row for later, when the quota is used up.
  const auto examine = [&](std::string_view stored) {
    if (progress.examined > 0 && progress.work >= quota.work) return false;
    body.decode(stored);
    if (matches(spec.where, key.partition_key, key.row_key, body)) {
      if (!spec.count_only) {
        const std::size_t bytes =
            key.partition_key.size() + key.row_key.size() + selected_bytes(body, spec.select);
        const bool fits = progress.bytes + bytes <= quota.bytes;
        if (!fits && (progress.matched > 0 || !quota.must_advance)) return false;
        out.push_back({body.to_entity(key, spec.select), bytes});
        progress.bytes += bytes;
      }
      ++progress.matched;
    }
    ++progress.examined;
    progress.work += work_per_row + (stored.size() / bytes_per_work);
    return true;
  };

  bool paused = false;
  while (!seeks.empty() && !paused) {
    read_seek(seeks.next(), seeks.order(), [&](std::string_view row_key, std::string_view stored) {
      decode_row_key(row_key, key);
      paused = progress.matched >= quota.entities || !examine(stored);
      return !paused;
    });
    paused ? seeks.advance_to(seeks.boundary_before(key)) : seeks.pop();
    ++progress.work;
  }
  return progress;
}

}  // namespace tablecast
