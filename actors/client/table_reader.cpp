#include "client/table_reader.hpp"

#include "filter_node.hpp"
#include "planner.hpp"
#include "sharding.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

namespace tablecast {
namespace {

/// A few milliseconds between looks at the deadline.
constexpr std::size_t count_step_work = 8192;

/// Looks the range up again if it changes hands before its snapshot is taken.
range_scan freeze_range(auto look_up) {
  while (true) {
    const range_map::range_ptr range = look_up();
    range_reader reader(range);
    if (reader.freeze()) return {std::move(reader), range->meter, {{}, direction::ascending}};
  }
}

}  // namespace

// Rows that are only examined do not count, or one long scan would pass for a hot range.
scan_progress range_scan::step(const scan_spec& spec, const scan_quota& quota,
                               std::deque<found_entity>& out) {
  scan_progress progress = reader.scan(seeks, spec, quota, out);
  meter->record(progress.last_partition,
                spec.count_only ? 1 : std::max<std::size_t>(progress.matched, 1));
  return progress;
}

std::vector<std::optional<entity>> range_scan::get_many(const std::vector<entity_key>& keys) const {
  std::vector<std::optional<entity>> found;
  found.reserve(keys.size());
  for (const entity_key& key : keys) found.push_back(reader.get(key));
  return found;
}

table_reader::table_reader(node& store, std::string_view table, worker_pool& helpers,
                           deadline::clock::time_point due, const std::atomic<bool>* is_abandoned)
    : store_(store),
      map_(store.map),
      table_(map_.table(table)),
      helpers_(helpers),
      due_(due),
      is_abandoned_(is_abandoned) {
  check_may_go_on();
}

table_reader table_reader::refreshed() const {
  table_reader copy = *this;
  copy.table_ = map_.table(table());
  return copy;
}

void table_reader::check_not_abandoned() const {
  if (is_abandoned_ != nullptr && *is_abandoned_) throw exception(abandoned_error());
}

bool table_reader::wait(const std::function<bool(deadline::clock::time_point)>& step,
                        deadline::clock::time_point until) const {
  const auto step_unless_abandoned = [&](auto limit) {
    check_not_abandoned();
    return step(limit);
  };
  return store_.wait_unless_closing(step_unless_abandoned, until);
}

void table_reader::check_may_go_on() const {
  check_not_abandoned();
  store_.check_not_closing();
  if (deadline::clock::now() >= due_) {
    throw exception(errc::timed_out, "the deadline passed before the read had finished");
  }
}

std::optional<shard_ref> table_reader::locate(const entity_key& key) const {
  check_key(partition_key_name, key.partition_key).value();
  check_key(row_key_name, key.row_key).value();
  const auto shard = shard_of(*table_, key.partition_key);
  return shard ? std::optional(shard_ref{table(), *shard}) : std::nullopt;
}

result<entity> table_reader::get(const entity_key& key) const {
  for (const auto shard = locate(key); shard;) {
    const auto range = map_.range_at(*shard, key.partition_key);
    auto found = range_reader(range).get(key);
    if (range->tenure->has_ended()) continue;
    range->meter->record(key.partition_key, 1);
    if (found) return std::move(*found);
    break;
  }
  return error(errc::not_found,
               "entity " + describe_key(key.partition_key, key.row_key) + " does not exist");
}

std::vector<std::optional<entity>> table_reader::get_many(
    const std::vector<entity_key>& keys) const {
  if (keys.size() > limits::get_many_keys_max) {
    throw exception(errc::invalid_argument, fmt::format("get_many has {} keys; the limit is {}",
                                                        keys.size(), limits::get_many_keys_max));
  }
  // Sorted, the keys of a partition are adjacent, and so share a snapshot.
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) -> const entity_key& { return keys[i]; });

  std::vector<std::optional<entity>> found(keys.size());
  std::optional<range_scan> open;
  for (const std::size_t i : order) {
    check_may_go_on();
    const auto shard = locate(keys[i]);
    if (!shard) continue;
    const std::string& partition = keys[i].partition_key;
    if (!open || open->reader.span().shard != shard || !open->reader.span().contains(partition)) {
      open.emplace(freeze_range([&] { return map_.range_at(*shard, partition); }));
    }
    open->meter->record(partition, 1);
    found[i] = open->reader.get(keys[i]);
  }
  return found;
}

std::optional<range_scan> table_reader::freeze_partition(std::string_view partition_key) const {
  const auto shard = shard_of(*table_, partition_key);
  if (!shard) return std::nullopt;
  range_scan frozen = freeze_range([&] { return map_.range_at({table(), *shard}, partition_key); });
  frozen.meter->record(partition_key, 1);
  return frozen;
}

std::vector<shard_seeks> table_reader::plan(const filter& where, direction order) const {
  if (where.root().refusal) throw exception(where.root().refusal);
  std::map<shard_id, std::vector<seek>> by_shard;
  for (const seek& each : plan_seeks(where)) {
    const auto [first, end] = shards_of(*table_, each);
    for (auto shard = first; shard < end; ++shard) {
      by_shard[static_cast<shard_id>(shard)].push_back(each);
    }
  }
  std::vector<shard_seeks> planned;
  planned.reserve(by_shard.size());
  for (const auto& [shard, seeks] : by_shard) planned.push_back({{table(), shard}, {seeks, order}});
  return planned;
}

range_map::range_ptr table_reader::next_range(const shard_seeks& rest) const {
  const entity_key& boundary = rest.seeks.boundary();
  const bool is_below = rest.seeks.order() == direction::descending && boundary.row_key.empty();
  return is_below ? map_.range_before(rest.shard, boundary.partition_key)
                  : map_.range_at(rest.shard, boundary.partition_key);
}

range_scan table_reader::open_next(shard_seeks& rest) const {
  range_scan scan = freeze_range([&] { return next_range(rest); });
  scan.seeks = rest.seeks.take_through(scan.reader.span());
  return scan;
}

std::size_t table_reader::count_ranges(std::vector<shard_seeks> planned) const {
  std::size_t ranges = 0;
  for (shard_seeks& rest : planned) {
    for (; !rest.seeks.empty(); ++ranges) rest.seeks.take_through(next_range(rest)->span());
  }
  return ranges;
}

std::uint64_t table_reader::count(const filter& where) const {
  std::vector<shard_seeks> planned = plan(where, direction::ascending);
  const std::size_t threads = std::min(count_ranges(planned), helpers_.threads_max());
  std::mutex planned_mutex;
  const auto take_scan = [&]() -> std::optional<range_scan> {
    const std::lock_guard lock(planned_mutex);
    while (!planned.empty() && planned.back().seeks.empty()) planned.pop_back();
    if (planned.empty()) return std::nullopt;
    return open_next(planned.back());
  };

  const scan_spec spec{where, {}, /*count_only=*/true};
  std::atomic<std::uint64_t> total = 0;
  helpers_.for_each_index(threads, [&](std::size_t /*thread*/) {
    std::deque<found_entity> unused;
    while (auto scan = take_scan()) {
      while (!scan->seeks.empty()) {
        check_may_go_on();
        total += scan->step(spec, {count_step_work}, unused).matched;
      }
    }
  });
  return total;
}

query_plan table_reader::explain(const filter& where) const {
  query_plan explained;
  explained.ranges_read = count_ranges(plan(where, direction::ascending));
  explained.ranges_total = map_.ranges_in(region::of_table(table())).size();
  explained.filter = to_string(where);
  for (const seek& each : plan_seeks(where)) {
    explained.access = std::max(explained.access, access_of(each));
    explained.seeks.push_back(describe(each));
  }
  return explained;
}

}  // namespace tablecast
