#include "rows/range_reader.hpp"

#include "filter_node.hpp"
#include "record.hpp"

#include <algorithm>
#include <numeric>

namespace tablecast {
namespace {

constexpr std::size_t bytes_per_work = 1024;
constexpr std::size_t comparisons_per_work = 32;

/// With more, it is faster to decode a record once than to search it for each.
constexpr std::size_t encoded_comparisons_max = 4;

bool add_if_it_fits(entity&& found, const scan_quota& quota, scan_progress& progress,
                    std::deque<found_entity>& out) {
  const std::size_t bytes = page_bytes_of(found);
  const bool fits = progress.bytes + bytes <= quota.bytes;
  progress.is_out_of_bytes = !fits && (progress.matched > 0 || !quota.must_advance);
  if (progress.is_out_of_bytes) return false;
  out.push_back({std::move(found), bytes});
  progress.bytes += bytes;
  return true;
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

shared_bytes range_reader::read(const entity_key& key) const {
  return range_->home->data().read_row(row_key_of(span().shard, key.partition_key, key.row_key),
                                       snapshot_, tier_);
}

shared_bytes range_reader::read_unexpired(const entity_key& key) const {
  shared_bytes found = read(key);
  if (!found || !expiry_.policy) return found;
  record body;
  body.decode(found.bytes);
  return expiry_.has_expired(body) ? shared_bytes() : found;
}

// A transaction that holds the entity may already show in another pool.
void range_reader::wait_for_transactions(const entity_key& key,
                                         const wait_check& check_wanted) const {
  key_locks& locks = range_->home->locks();
  const lock_key row =
      lock_key::of(row_key_of(span().shard, key.partition_key, key.row_key), lock_mode::read);
  if (!locks.may_be_locked(row)) return;
  if (tier_ == read_tier::memory) throw would_block();
  locks.request({row})->wait(check_wanted);
}

// Only two kinds of entity need a snapshot: one that looks expired, whose renewal may be in flight,
// and one that was written after the time by which it would be judged.
shared_bytes range_reader::get_latest(const entity_key& key, const wait_check& check_wanted) {
  if (!range_->home->locks().is_idle()) wait_for_transactions(key, check_wanted);
  if (!range_->rules.expiry) return read(key);
  const expiry_cutoff cutoff = range_->rules.expiry->cutoff_now();
  shared_bytes found = read(key);
  if (!found) return found;
  record body;
  body.decode(found.bytes);
  if (!cutoff.has_expired(body) && body.timestamp <= cutoff.now) return found;
  if (tier_ == read_tier::memory) throw would_block();
  return freeze(expired_rows::hide, check_wanted) ? read_unexpired(key) : shared_bytes();
}

std::vector<std::optional<entity>> range_reader::get_many(
    const std::vector<entity_key>& keys) const {
  std::vector<std::optional<entity>> found(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const shared_bytes row = read_unexpired(keys[i])) found[i] = entity_of(keys[i], row.bytes);
  }
  return found;
}

std::vector<std::optional<std::string>> range_reader::get_stored(
    const std::vector<std::string>& keys) const {
  std::vector<std::optional<std::string>> found(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto row = range_->home->data().read_row(keys[i], snapshot_)) found[i] = row.bytes;
  }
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
    if (const auto row = data.read_row(stored.low, snapshot_)) visit(stored.low, row.bytes);
  } else {
    data.scan(column::rows, stored, order, snapshot_, visit);
  }
}

scan_progress range_reader::scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                                 std::deque<found_entity>& out) const {
  const std::size_t comparisons = cost_of(spec.where);
  const std::size_t work_per_row = 1 + (comparisons / comparisons_per_work);
  scan_progress progress;
  entity_key key = seeks.empty() ? entity_key() : seeks.next().low;
  record body;

  const auto is_match = [&](std::string_view stored) {
    if (!expiry_.policy && comparisons <= encoded_comparisons_max)
      return matches_encoded(spec.where, key.partition_key, key.row_key, stored);
    body.decode(stored);
    return !expiry_.has_expired(body) && matches(spec.where, key.partition_key, key.row_key, body);
  };

  // Returns false, having left the row for later, when the quota is used up.
  const auto examine = [&](std::string_view stored) {
    if (progress.examined > 0 && progress.work >= quota.work) return false;
    if (is_match(stored)) {
      if (!spec.count_only &&
          !add_if_it_fits(entity_of(key, stored, spec.select), quota, progress, out))
        return false;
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
