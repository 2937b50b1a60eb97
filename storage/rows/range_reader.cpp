#include "rows/range_reader.hpp"

#include "filter_node.hpp"
#include "record.hpp"

#include <algorithm>
#include <numeric>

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

/// A string from `low` to `high`, about halfway if they are read as fractions.
std::string midpoint(std::string_view low, std::string_view high) {
  const auto [low_rest, high_rest] = std::ranges::mismatch(low, high);
  const auto leading_digits = [](std::string_view digits) {
    std::uint64_t number = 0;
    for (std::size_t i = 0; i < sizeof number; ++i) {
      number = (number << 8) | (i < digits.size() ? static_cast<std::uint8_t>(digits[i]) : 0U);
    }
    return number;
  };
  std::string middle(low.begin(), low_rest);
  append_big_endian(middle, std::midpoint(leading_digits({high_rest, high.end()}),
                                          leading_digits({low_rest, low.end()})));
  return std::string(std::clamp<std::string_view>(middle, low, high));
}

}  // namespace

bool range_reader::freeze(expired_rows expired, const wait_check& check_wanted) {
  const table_expiry* expiry = expired == expired_rows::hide ? range_->rules.expiry.get() : nullptr;
  while (true) {
    if (expiry != nullptr) expiry_ = expiry->cutoff_for_read(range_->home->id(), check_wanted);
    snapshot_ = range_->home->take_snapshot_for_reader();
    if (expiry == nullptr || expiry->is_still_valid(expiry_)) break;
    check_wanted();
  }
  return !range_->generation->has_ended();
}

std::optional<entity> range_reader::read(const entity_key& key, std::span<const std::string> select,
                                         const auto& has_expired) const {
  std::optional<entity> found;
  range_->home->data().read_row(
      row_key_of(range_->span().shard, key.partition_key, key.row_key), snapshot_,
      [&](std::string_view stored) {
        record body;
        body.decode(stored);
        if (!has_expired(body)) found = body.to_entity(key, select);
      },
      tier_);
  return found;
}

std::optional<entity> range_reader::get(const entity_key& key,
                                        std::span<const std::string> select) const {
  return read(key, select, [this](const record& body) { return expiry_.has_expired(body); });
}

// Only two kinds of entity need a snapshot: one that looks expired, whose renewal may be in flight,
// and one that was written after the time by which it would be judged.
std::optional<entity> range_reader::get_latest(const entity_key& key,
                                               std::span<const std::string> select,
                                               const wait_check& check_wanted) {
  if (!range_->rules.expiry) return get(key, select);
  const expiry_cutoff cutoff = range_->rules.expiry->cutoff_now();
  bool is_in_doubt = false;
  auto found = read(key, select, [&](const record& body) {
    return is_in_doubt = cutoff.has_expired(body) || body.timestamp > cutoff.now;
  });
  if (is_in_doubt && tier_ == read_tier::memory) throw would_block();
  if (is_in_doubt && freeze(expired_rows::hide, check_wanted)) found = get(key, select);
  return found;
}

std::vector<std::optional<entity>> range_reader::get_many(
    const std::vector<entity_key>& keys) const {
  std::vector<std::optional<entity>> found;
  found.reserve(keys.size());
  for (const entity_key& key : keys) found.push_back(get(key));
  return found;
}

std::vector<std::optional<std::string>> range_reader::get_stored(
    const std::vector<std::string>& keys) const {
  std::vector<std::optional<std::string>> found(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    range_->home->data().read_row(keys[i], snapshot_,
                                  [&](std::string_view row) { found[i] = row; });
  return found;
}

std::optional<std::string> range_reader::first_partition_in(const key_interval& keys,
                                                            direction order) const {
  std::optional<std::string> found;
  range_->home->data().scan(column::rows, keys, order, snapshot_,
                            [&](std::string_view key, std::string_view /*stored*/) {
                              entity_key decoded;
                              decode_row_key(key, decoded);
                              found = std::move(decoded.partition_key);
                              return false;
                            });
  return found;
}

std::optional<std::string> range_reader::edge_partition(direction from) const {
  return first_partition_in(span().extent().keys(), from);
}

// A bisection in which both ends snap to keys that are stored, so gaps in the key space cost
// nothing.
std::optional<std::string> range_reader::middle_partition() const {
  constexpr int steps_max = 64;
  const auto key_at = [&](std::string_view key) { return partition_start_key(span().shard, key); };
  const key_interval all = span().extent().keys();
  const auto bytes_before = [&](const std::string& key) {
    return range_->home->data().stored_bytes(column::rows, {all.low, key});
  };
  const std::uint64_t half = bytes_before(all.high) / 2;
  const auto first = edge_partition(direction::ascending);
  std::optional<std::string> low = first;
  std::optional<std::string> high = edge_partition(direction::descending);
  std::optional<std::string> best;
  std::uint64_t best_distance = std::numeric_limits<std::uint64_t>::max();
  for (int step = 0; step < steps_max && low && high && *low <= *high; ++step) {
    const std::string guess = key_at(midpoint(*low, *high));
    const auto tried = first_partition_in({guess, all.high}, direction::ascending);
    if (!tried) break;
    const std::uint64_t before = bytes_before(key_at(*tried));
    const std::uint64_t distance = std::max(before, half) - std::min(before, half);
    if (tried != first && distance < best_distance) {
      best = tried;
      best_distance = distance;
    }
    if (before <= half) {
      low = first_partition_in({key_at(successor(*tried)), all.high}, direction::ascending);
    } else {
      high = first_partition_in({all.low, guess}, direction::descending);
    }
  }
  return best;
}

void range_reader::read_seek(const seek& keys, direction order,
                             const database::visitor& visit) const {
  const database& data = range_->home->data();
  const key_interval stored{row_key_of(span().shard, keys.low.partition_key, keys.low.row_key),
                            row_key_of(span().shard, keys.high.partition_key, keys.high.row_key)};
  if (keys.is_point()) {  // Only a point read can use the bloom filters.
    data.read_row(stored.low, snapshot_, [&](std::string_view value) { visit(stored.low, value); });
  } else {
    data.scan(column::rows, stored, order, snapshot_, visit);
  }
}

scan_progress range_reader::scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                                 std::deque<found_entity>& out) const {
  const std::size_t work_per_row = 1 + (spec.where.root().comparisons / comparisons_per_work);
  scan_progress progress;
  entity_key key = seeks.empty() ? entity_key() : seeks.next().low;
  record body;

  // Returns false, having left the row for later, when the quota is used up.
  const auto examine = [&](std::string_view stored) {
    if (progress.examined > 0 && progress.work >= quota.work) return false;
    body.decode(stored);
    if (!expiry_.has_expired(body) && matches(spec.where, key.partition_key, key.row_key, body)) {
      if (!spec.count_only) {
        const std::size_t bytes =
            key.partition_key.size() + key.row_key.size() + selected_bytes(body, spec.select);
        const bool fits = progress.bytes + bytes <= quota.bytes;
        progress.is_out_of_bytes = !fits && (progress.matched > 0 || !quota.must_advance);
        if (progress.is_out_of_bytes) return false;
        out.push_back({body.to_entity(key, spec.select), bytes});
        progress.bytes += bytes;
      }
      ++progress.matched;
    }
    ++progress.examined;
    progress.work += work_per_row + (stored.size() / bytes_per_work);
    return true;
  };

  for (bool paused = false; !seeks.empty() && !paused;) {
    std::optional<entity_key> resume_at;
    read_seek(seeks.next(), seeks.order(), [&](std::string_view row_key, std::string_view stored) {
      if (!decode_row_key(row_key, key)) {
        resume_at = seeks.boundary_past_local_rows(key.partition_key);
      } else if (progress.matched >= quota.entities || !examine(stored)) {
        resume_at = seeks.boundary_before(key);
        paused = true;
      }
      return !resume_at;
    });
    resume_at ? seeks.advance_to(*resume_at) : seeks.pop();
    ++progress.work;
  }
  progress.last_partition = std::move(key.partition_key);
  return progress;
}

}  // namespace tablecast
