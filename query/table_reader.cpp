#include "table_reader.hpp"

#include "planner.hpp"
#include "rows/sharding.hpp"
#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace tablecast {
namespace {

/// A few milliseconds between looks at the deadline.
constexpr std::size_t count_step_work = 8192;

range_place next_place(const shard_seeks& rest) {
  const entity_key& boundary = rest.seeks.boundary();
  return {rest.shard, boundary.partition_key,
          rest.seeks.order() == direction::descending && boundary.row_key.empty(),
          rest.seeks.is_in_one_partition() ? snapshot_wait::partition
                                           : snapshot_wait::inherited_intents};
}

future<void> await_lock(key_locks::handle lock, time_point due, std::stop_token stop) {
  co_await lock->granted().ready_by(due, stop);
}

}  // namespace

table_reader::table_reader(data_source& store, range_map::table_ptr table, time_point due,
                           const std::stop_token& stop, read_tier tier, time_point now)
    : store_(store),
      map_(store.map),
      table_(std::move(table)),
      due_(due),
      stop_(&stop),
      tier_(tier) {
  check_may_go_on(now);
}

table_reader table_reader::eventual() const {
  table_reader copy = *this;
  copy.may_read_copy_ = true;
  return copy;
}

table_reader table_reader::refreshed() const {
  table_reader copy = *this;
  copy.table_ = map_.table(table());
  copy.may_read_copy_ = false;
  return copy;
}

range_map::range_ptr table_reader::copy() const {
  return may_read_copy_ ? table_->copy->get() : nullptr;
}

table_reader table_reader::within(table_snapshot& snapshot) const {
  table_reader copy = *this;
  copy.snapshot_ = &snapshot;
  return copy;
}

range_scan table_reader::open(const range_place& place, expired_rows expired,
                              bool may_use_copy) const {
  const auto open_latest = [&](const range_place& wanted) {
    while (const auto whole = may_use_copy ? copy() : nullptr) {
      if (auto frozen = range_scan::of(whole, wanted, expired, while_wanted()))
        return std::move(*frozen);
    }
    return range_scan::at(store_, wanted, expired, while_wanted());
  };
  return snapshot_ != nullptr ? snapshot_->at(place, open_latest) : open_latest(place);
}

range_opener table_reader::index_ranges() const {
  return [this](const range_place& place) {
    return open(place, expired_rows::show, /*may_use_copy=*/false);
  };
}

void table_reader::hold_index_keys(table_id index, const key_interval& keys) const {
  const range_opener open_range = index_ranges();
  for (std::string next = keys.low; next < keys.high && next < end_of_keys;) {
    check_may_go_on();
    next = open_range({{index, 0}, next}).span.end;
  }
}

expiry_cutoff table_reader::expiry_for_read(const live_index& index) const {
  // A local index is read from its range's snapshot, which waits for that range's writes itself.
  return index.log() ? table_->live_expiry->cutoff_for_read(std::nullopt, while_wanted())
                     : table_->live_expiry->cutoff_now();
}

void table_reader::check_may_go_on(time_point now) const {
  if (stop_->stop_requested()) throw exception(closed_error());
  if (now >= due_) {
    throw exception(errc::timed_out, "the deadline passed before the read had finished");
  }
}

std::optional<shard_ref> table_reader::locate(const entity_key& key) const {
  check_keys(key);
  const auto shard = shard_of(*table_, key.partition_key);
  return shard ? std::optional(shard_ref{table(), *shard}) : std::nullopt;
}

result<entity> table_reader::get(const entity_key& key,
                                 const std::vector<std::string>& select) const {
  if (error refusal = check_select(select)) return refusal;
  const result<entity_view> found = get_view(key);
  if (!found) return found.error();
  return entity_of(key, found->stored(), select);
}

result<entity_view> table_reader::get_view(const entity_key& key) const {
  for (const auto shard = locate(key); shard;) {
    // All cores count references to the range in one cache line, so the reader gets the only one.
    range_map::range_ptr held = map_.range_at(*shard, key.partition_key);
    const auto* range = held.get();
    range_reader reader(std::move(held), tier_);
    shared_bytes found = reader.get_latest(key, while_wanted());
    if (range->generation->has_ended()) continue;
    range->meter->record(key.partition_key, 1);
    if (found) return entity_view(std::move(found.owner), found.bytes);
    break;
  }
  return error(errc::not_found,
               "entity " + describe_key(key.partition_key, key.row_key) + " does not exist");
}

found_entities table_reader::get_many(const std::vector<entity_key>& keys) const {
  return std::move(store_.get_many({{table(), keys}}, expired_rows::hide, due_, *stop_).front());
}

found_entities get_from_tables(data_source& store, const std::vector<table_key>& keys,
                               time_point due, const std::stop_token& stop) {
  std::map<table_id, std::vector<entity_key>> by_table;
  std::vector<table_id> tables;
  for (const auto& [name, key] : keys)
    by_table[tables.emplace_back(store.map.table(name)->id)].push_back(key);

  std::vector<keys_in_table> wanted;
  for (const auto& [id, own_keys] : by_table) wanted.push_back({id, own_keys});
  std::vector<found_entities> answers = store.get_many(wanted, expired_rows::hide, due, stop);

  std::map<table_id, found_entities::iterator> next;
  for (std::size_t i = 0; i < wanted.size(); ++i) next[wanted[i].table] = answers[i].begin();
  found_entities found;
  for (const table_id id : tables) found.push_back(std::move(*next[id]++));
  return found;
}

future<void> table_reader::await_transactions(std::span<const entity_key> keys) const {
  std::vector<future<void>> ends;
  for (const entity_key& key : keys) {
    const std::optional<shard_id> shard = shard_of(*table_, key.partition_key);
    const auto range = shard ? map_.find_range({{table(), *shard}, key.partition_key}) : nullptr;
    if (!range || range->home->locks().is_idle()) continue;
    key_locks& locks = range->home->locks();
    const lock_key row = lock_key::of(
        row_key_of(range->span().shard, key.partition_key, key.row_key), lock_mode::read);
    if (locks.may_be_locked(row)) ends.push_back(await_lock(locks.request({row}), due_, *stop_));
  }
  return when_all(ends);
}

found_entities table_reader::look_up(std::span<const entity_key> keys, expired_rows expired) const {
  // Sorted, the keys of a range are adjacent, and so share a snapshot.
  std::vector<std::pair<position, std::size_t>> order;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto shard = locate(keys[i])) order.push_back({{*shard, keys[i].partition_key}, i});
  }
  std::ranges::sort(order);

  std::vector<std::optional<entity>> found(keys.size());
  for (auto next = order.begin(); next != order.end();) {
    check_may_go_on();
    const range_scan range = open({.shard = next->first.shard,
                                   .partition_key = next->first.partition_key,
                                   .waits_for = snapshot_wait::none},
                                  expired, /*may_use_copy=*/true);
    const position end = range.span.extent().high;
    std::vector<entity_key> wanted;
    for (auto each = next; each != order.end() && each->first < end; ++each)
      wanted.push_back(keys[each->second]);
    for (auto& each : range.get_many(wanted)) found[(next++)->second] = std::move(each);
  }
  return found;
}

std::optional<range_scan> table_reader::freeze_partition(std::string_view partition_key) const {
  const auto shard = shard_of(*table_, partition_key);
  if (!shard) return std::nullopt;
  range_scan frozen = open({.shard = {table(), *shard},
                            .partition_key = partition_key,
                            .waits_for = snapshot_wait::partition},
                           expired_rows::hide, /*may_use_copy=*/false);
  if (frozen.meter) frozen.meter->record(partition_key, 1);
  return frozen;
}

std::vector<shard_seeks> table_reader::plan(const filter& where, direction order) const {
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

range_span table_reader::span_at(const range_place& place) const {
  if (const auto own = map_.find_range(place)) return own->span();
  return store_.find_remote(place).value_or(range_span{place.shard, ""});
}

range_scan table_reader::open_next(shard_seeks& rest) const {
  range_scan scan = open(next_place(rest), expired_rows::hide, /*may_use_copy=*/true);
  scan.seeks = rest.seeks.take_through(scan.span);
  return scan;
}

std::size_t table_reader::count_ranges(std::vector<shard_seeks> planned) const {
  std::size_t ranges = 0;
  for (shard_seeks& rest : planned) {
    for (; !rest.seeks.empty(); ++ranges) rest.seeks.take_through(span_at(next_place(rest)));
  }
  return ranges;
}

std::uint64_t table_reader::count(const filter& where) const {
  std::vector<shard_seeks> planned = plan(where, direction::ascending);
  const scan_spec spec{residual_filter(where), {}, /*count_only=*/true};
  std::atomic<std::uint64_t> total = 0;
  while (!planned.empty()) {
    // Enough to keep the threads busy, and few enough that their snapshots cost little.
    std::vector<range_scan> scans;
    while (!planned.empty() && scans.size() < 8 * store_.settings.threads) {
      planned.back().seeks.empty() ? planned.pop_back()
                                   : scans.push_back(open_next(planned.back()));
    }
    store_.helpers.for_each_index(scans.size(), store_.settings.threads, [&](std::size_t i) {
      std::deque<found_entity> unused;
      while (!scans[i].seeks.empty()) {
        check_may_go_on();
        total += scans[i].step(spec, {count_step_work}, unused).matched;
      }
    });
  }
  return total;
}

query_plan table_reader::explain(const filter& where) const {
  query_plan explained;
  explained.ranges_total = store_.spans_of(table()).size();
  explained.ranges_read = count_ranges(plan(where, direction::ascending));
  explained.filter = to_string(where);
  for (const seek& each : plan_seeks(where)) {
    explained.access = std::max(explained.access, access_of(each));
    explained.seeks.push_back(describe(each));
  }
  return explained;
}

}  // namespace tablecast
