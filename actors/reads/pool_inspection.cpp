#include "reads/pool_inspection.hpp"

#include "record.hpp"
#include "rows/sharding.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {
namespace {

/// Returns the failure if it is damage, and throws any other.
error damage_in(const std::function<void()>& work) {
  const error failure = detail::capture<void>(work).error();
  if (failure && failure != errc::corruption && failure != errc::io_error) throw exception(failure);
  return failure;
}

/// Goes through one snapshot of a pool's rows.
class row_inspection {
 public:
  row_inspection(const range_map& map, const pool& home, inspect_pools::reply& found)
      : map_(map), home_(home), found_(found), snapshot_(home.data().take_snapshot()) {
    for (const range_descriptor& each : home.stored_ranges(region::everything(), snapshot_))
      owned_.push_back(each.span.extent().keys());
    for (const move_record& each : home.stored_moves(snapshot_))
      moving_.push_back(each.range.span.extent().keys());
  }

  void run(const std::stop_token& stop) {
    home_.data().scan(column::rows, {"", end_of_keys}, direction::ascending, snapshot_,
                      [&](std::string_view key, std::string_view stored) {
                        if (stop.stop_requested()) throw exception(closed_error());
                        if (const error damage = damage_in([&] { inspect(key, stored); }))
                          note(key, "cannot be read: " + damage.message());
                        return true;
                      });
    if (faults_ > listed_max)
      found_.faults.push_back(
          fmt::format("pool {} has {} more such rows", home_.name(), faults_ - listed_max));
  }

 private:
  static constexpr std::size_t listed_max = 10;

  void inspect(std::string_view key, std::string_view stored) {
    const shard_ref shard = shard_in(key);
    if (!table_ || table_->id != shard.table) table_ = map_.find_table(shard.table);
    while (!owned_.empty() && owned_.front().high <= key) owned_.pop_front();
    if (owned_.empty() || key < owned_.front().low) {
      const auto holds = [&](const key_interval& each) {
        return each.low <= key && key < each.high;
      };
      if (std::ranges::none_of(moving_, holds)) note(key, "lies outside the pool's ranges");
      return;
    }
    if (!table_ || table_->owner || !decode_row_key(key, decoded_)) return;
    ++found_.entities;
    body_.decode(stored);
    if (shard_of(*table_, decoded_.partition_key) != shard.shard)
      note(key, fmt::format("lies in shard {}, which is not its own", shard.shard));
  }

  void note(std::string_view key, const std::string& fault) {
    if (++faults_ > listed_max) return;
    entity_key row;
    const bool has_key = !damage_in([&] { decode_row_key(key, row); });
    found_.faults.push_back(
        fmt::format("pool {}: entity {} of {} {}", home_.name(),
                    has_key ? describe_key(row.partition_key, row.row_key) : to_hex(key),
                    table_ ? "table " + table_->name : "a table that is gone", fault));
  }

  const range_map& map_;
  const pool& home_;
  inspect_pools::reply& found_;
  const database::snapshot snapshot_;
  std::deque<key_interval> owned_;
  std::vector<key_interval> moving_;
  range_map::table_ptr table_;
  entity_key decoded_;
  record body_;
  std::size_t faults_ = 0;
};

}  // namespace

inspect_pools::reply inspect_own_pools(const range_map& map, const catalog& records,
                                       bool reads_everything, const std::stop_token& stop) {
  inspect_pools::reply found;
  const auto attempt = [&](const std::string& subject, const std::function<void()>& work) {
    if (const error damage = damage_in(work))
      found.faults.push_back(subject + ": " + damage.message());
  };
  if (reads_everything) attempt("the catalog", [&] { records.verify_checksums(); });
  for (const pool_ptr& home : map.pools()) {
    found.pools.insert(home->id());
    attempt("pool " + home->name(), [&] {
      for (range_descriptor& each : home->stored_ranges())
        found.ranges.push_back({std::move(each), home->id()});
      for (const move_record& each : home->stored_moves()) {
        if (each.state == move_record::side::handed)
          found.handed.push_back({each.range, each.other_pool.value()});
      }
      if (!reads_everything) return;
      home->data().verify_checksums();
      row_inspection(map, *home, found).run(stop);
    });
  }
  return found;
}

}  // namespace tablecast
