#include "client/table_reader.hpp"

#include "filter_node.hpp"
#include "planner.hpp"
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
range_reader freeze_range(auto look_up) {
  while (true) {
    range_reader reader(look_up());
    if (reader.freeze()) return reader;
  }
}

}  // namespace

table_reader::table_reader(const range_map& map, std::string_view table, worker_pool& helpers,
                           const gate& entered, deadline::clock::time_point due)
    : map_(map), table_(map.table(table)), helpers_(helpers), gate_(entered), due_(due) {
  check_may_go_on();
}

void table_reader::check_may_go_on() const {
  if (gate_.is_closed()) throw exception(closed_error());
  if (deadline::clock::now() >= due_) {
    throw exception(errc::timed_out, "the deadline passed before the read had finished");
  }
}

shard_ref table_reader::shard_of(const entity_key& key) const {
  check_key(partition_key_name, key.partition_key).value();
  check_key(row_key_name, key.row_key).value();
  return {table(), 0};
}

result<entity> table_reader::get(const entity_key& key) const {
  const shard_ref shard = shard_of(key);
  while (true) {
    const auto range = map_.range_at(shard, key.partition_key);
    auto found = range_reader(range).get(key);
    if (range->tenure->has_ended()) continue;
    if (found) return std::move(*found);
    return error(errc::not_found,
                 "entity " + describe_key(key.partition_key, key.row_key) + " does not exist");
  }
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
  std::optional<range_reader> reader;
  for (const std::size_t i : order) {
    check_may_go_on();
    const shard_ref shard = shard_of(keys[i]);
    const std::string& partition = keys[i].partition_key;
    if (!reader || reader->span().shard != shard || !reader->span().contains(partition)) {
      reader.emplace(freeze_range([&] { return map_.range_at(shard, partition); }));
    }
    found[i] = reader->get(keys[i]);
  }
  return found;
}

std::vector<shard_seeks> table_reader::plan(const filter& where, direction order) const {
  if (where.root().refusal) throw exception(where.root().refusal);
  const std::vector<seek> seeks = plan_seeks(where);
  if (seeks.empty()) return {};
  return {{{table(), 0}, seek_list(seeks, order)}};
}

range_map::range_ptr table_reader::next_range(const shard_seeks& rest) const {
  const entity_key& boundary = rest.seeks.boundary();
  const bool is_below = rest.seeks.order() == direction::descending && boundary.row_key.empty();
  return is_below ? map_.range_before(rest.shard, boundary.partition_key)
                  : map_.range_at(rest.shard, boundary.partition_key);
}

range_scan table_reader::open_next(shard_seeks& rest) const {
  range_reader reader = freeze_range([&] { return next_range(rest); });
  seek_list seeks = rest.seeks.take_through(reader.span());
  return {std::move(reader), std::move(seeks)};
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
        total += scan->reader.scan(scan->seeks, spec, {count_step_work}, unused).matched;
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
