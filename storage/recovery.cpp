#include "recovery.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tablecast {
namespace {

using side = move_record::side;

/// A record can outlive its move when a disk fails, and ranges may since have come to its keys.
effects erasure_of_unowned(const range_span& span, const std::vector<range_descriptor>& owned) {
  effects changes;
  const auto erase = [&](const std::string& start, const std::string& end) {
    changes.erasures.push_back({column::rows, range_span{span.shard, start, end}.extent().keys()});
  };
  std::string next = span.start;
  for (const range_descriptor& range : owned) {
    if (!range.span.extent().overlaps(span.extent())) continue;
    erase(next, range.span.start);
    next = range.span.end;
  }
  erase(next, span.end);
  return changes;
}

}  // namespace

std::optional<std::string> coverage_fault(const table_record& table,
                                          std::span<const range_span> spans) {
  position next{{table.id, 0}, ""};
  const auto fault = [&](const position& key, std::string_view holders) {
    return fmt::format("the pools disagree on who holds key {} in shard {} of table {}: {}",
                       excerpt(key.partition_key), key.shard.shard, table.name, holders);
  };
  for (const range_span& span : spans) {
    if (span.shard.shard >= table.shards) break;
    if (span.first() < next) return fault(span.first(), "two ranges do");
    if (span.first() > next) break;
    next.partition_key = span.end;
    if (next.partition_key != end_of_keys) continue;
    next.partition_key.clear();
    ++next.shard.shard;
  }
  return next.shard.shard == table.shards ? std::nullopt
                                          : std::optional(fault(next, "no range does"));
}

void recover_moves(std::span<const pool_ptr> pools) {
  const auto has_moves = [](const pool_ptr& each) { return !each->stored_moves().empty(); };
  if (std::ranges::none_of(pools, has_moves)) return;
  std::set<datetime> handed;
  for (const pool_ptr& each : pools) {
    each->apply({});  // What it owes after a failure may adopt a range, or undo a handing over.
    for (const move_record& move : each->stored_moves()) {
      if (move.state == side::handed && !move.foreign_pool) handed.insert(move.epoch);
    }
  }
  // Every target comes first, since a source's record is the proof that its target needs.
  for (const pool_ptr& target : pools) {
    for (const move_record& move : target->stored_moves()) {
      if (move.state != side::incoming || move.foreign_pool || !handed.contains(move.epoch))
        continue;
      effects adoption;
      put_descriptor(adoption, move.range);
      erase_move(adoption, move);
      target->apply(std::move(adoption));
    }
  }
  for (const pool_ptr& each : pools) {
    for (const move_record& move : each->stored_moves()) {
      if (move.foreign_pool) continue;
      effects leftovers = erasure_of_unowned(move.range.span, each->stored_ranges());
      erase_move(leftovers, move);
      each->apply(std::move(leftovers));
    }
  }
}

void erase_table_data(std::span<const pool_ptr> pools, table_id table) {
  for (const pool_ptr& each : pools) {
    effects erasure = erasure_of(region::of_table(table));
    erasure.erasures.push_back({column::log, change_log::keys_of(table)});
    erase_birth_mark(erasure, table);
    for (const move_record& move : each->stored_moves()) {
      if (move.range.span.shard.table == table) erase_move(erasure, move);
    }
    each->apply(std::move(erasure));
  }
}

std::vector<table_record> recover_tables(catalog& records, std::span<const pool_ptr> pools) {
  std::vector<table_record> tables = records.tables();
  std::set<table_id> indexes;
  for (const table_record& table : tables) {
    if (!table.ready) continue;
    for (const index_record& index : table.indexes) indexes.insert(index.id);
  }
  for (const index_progress& progress : records.progress()) {
    if (!indexes.contains(progress.index)) records.erase_progress(progress.index);
  }
  std::erase_if(tables, [&](const table_record& table) {
    if (table.ready && (!table.owner || indexes.contains(table.id))) return false;
    erase_table_data(pools, table.id);
    records.erase(table);
    return true;
  });
  // A cluster's backup can hold a table that was dropped, and that a node had yet to erase.
  for (const pool_ptr& each : pools) {
    for (const table_id id : each->stored_tables()) {
      if (id <= records.last_id() && !records.table(id)) erase_table_data({&each, 1}, id);
    }
  }
  return tables;
}

std::map<table_id, std::vector<hosted_range>> load_ranges(std::span<const pool_ptr> pools,
                                                          std::span<const table_record> tables) {
  std::map<table_id, std::uint32_t> shard_counts;
  for (const table_record& table : tables) shard_counts[table.id] = table.shards;

  std::map<table_id, std::vector<hosted_range>> ranges;
  for (const pool_ptr& home : pools) {
    effects unborn;
    for (range_descriptor& range : home->stored_ranges()) {
      const shard_ref shard = range.span.shard;
      if (!shard_counts.contains(shard.table)) {
        throw exception(errc::corruption,
                        fmt::format("pool {} holds a table that the catalog lacks; they may have "
                                    "been copied or restored at different times",
                                    home->name()));
      }
      if (shard.shard < shard_counts[shard.table]) {
        ranges[shard.table].push_back({std::move(range), home});
      } else {
        erase_descriptor(unborn, range);
      }
    }
    if (!unborn.empty()) home->apply(std::move(unborn));
  }
  for (const table_record& table : tables) {
    std::ranges::sort(ranges[table.id], {}, &hosted_range::span);
    std::vector<range_span> spans;
    for (const hosted_range& range : ranges[table.id]) spans.push_back(range.span());
    if (const auto fault = coverage_fault(table, spans)) {
      throw exception(errc::corruption,
                      *fault + "; they may have been copied or restored at different times");
    }
  }
  return ranges;
}

}  // namespace tablecast
