#pragma once

#include "pool/key_layout.hpp"
#include "rocks/effects.hpp"

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {

using pool_id = std::uint32_t;

/// The place in the store's key order at which a partition starts.
struct position {
  shard_ref shard;
  std::string partition_key;

  std::string key() const { return partition_start_key(shard, partition_key); }

  auto operator<=>(const position&) const = default;

  /// Lets a map be searched without a copy of the key.
  auto operator<=>(const std::pair<shard_ref, std::string_view>& other) const {
    return std::pair<shard_ref, std::string_view>(shard, partition_key) <=> other;
  }
};

/// From `low` up to, but not including, `high`. Unlike a range, it may span shards and tables.
struct region {
  position low;
  position high;

  static region of_table(table_id table) { return {{{table, 0}, ""}, {{table + 1, 0}, ""}}; }
  static region of_shards(table_id table, std::uint32_t first, std::uint32_t end) {
    return {{{table, static_cast<shard_id>(first)}, ""}, {{table, static_cast<shard_id>(end)}, ""}};
  }
  static region everything() { return {{}, {{std::numeric_limits<table_id>::max(), 0}, ""}}; }

  bool overlaps(const region& other) const { return low < other.high && other.low < high; }
  bool contains(const position& key) const { return low <= key && key < high; }
  key_interval keys() const { return {low.key(), high.key()}; }

  bool operator==(const region&) const = default;
};

/// The partitions of one shard from `start` up to, but not including, `end`.
struct range_span {
  shard_ref shard;
  std::string start;
  std::string end = end_of_keys;

  bool contains(std::string_view partition_key) const {
    return start <= partition_key && partition_key < end;
  }

  bool is_whole_shard() const { return start.empty() && end == end_of_keys; }

  position first() const { return {shard, start}; }
  region extent() const { return {first(), {shard, end}}; }

  bool is_followed_by(const range_span& next) const {
    return shard == next.shard ? end == next.start : after_last() == next.first();
  }

  /// Where the next span starts, which is in the next shard if this one ends its own.
  position after_last() const {
    if (end != end_of_keys) return {shard, end};
    return {{shard.table, static_cast<shard_id>(shard.shard + 1)}, ""};
  }

  auto operator<=>(const range_span&) const = default;
};

/// The transactions that must end before a snapshot of a range is taken.
enum class snapshot_wait : std::uint8_t {
  none,               ///< The reader locks its rows itself, or needs no order among transactions.
  inherited_intents,  ///< See `intent_set`.
  partition,          ///< All that hold entities of the one partition that is to be read.
};

/// Points at a range by a PartitionKey, of which it keeps only a view.
struct range_place {
  shard_ref shard;
  std::string_view partition_key;
  bool is_below = false;  ///< Whether it means the keys just below that partition.
  snapshot_wait waits_for = snapshot_wait::inherited_intents;

  bool is_in(const range_span& span) const {
    if (span.shard != shard) return false;
    if (is_below) return span.start < partition_key && (partition_key <= span.end || is_last(span));
    return span.start <= partition_key && (partition_key < span.end || is_last(span));
  }

  /// In a map of ranges by their first `position`, the only one that it can be in.
  template <class Map>
  const typename Map::mapped_type* candidate_in(const Map& ranges) const {
    const std::pair key(shard, partition_key);
    auto bound = is_below ? ranges.lower_bound(key) : ranges.upper_bound(key);
    return bound == ranges.begin() ? nullptr : &(--bound)->second;
  }

 private:
  static bool is_last(const range_span& span) { return span.end == end_of_keys; }
};

/// A pool's record of a range that it holds.
struct range_descriptor {
  range_span span;

  /// Whether somebody chose this boundary, so that the supervisor must not merge it away.
  bool start_is_fixed = false;
};

struct placed_range {
  range_descriptor descriptor;
  pool_id pool = 0;

  const range_span& span() const { return descriptor.span; }
};

/// One side's record of a move that is under way.
struct move_record {
  enum class side : std::uint8_t {
    incoming,  ///< The target: the range's rows are being copied here.
    handed,    ///< The source: the range now belongs to the pool that has the matching record.
  };

  datetime epoch;  ///< Names the move.
  side state = side::incoming;
  range_descriptor range;

  /// The other side's pool. It is empty only in a record of format 1.
  std::optional<pool_id> other_pool{};

  /// Two nodes can give the same epoch to moves of different keys.
  bool is_same_move(const move_record& other) const {
    return epoch == other.epoch && range.span == other.range.span;
  }
};

void serialize(auto& archive, shard_ref& shard) { archive(shard.table, shard.shard); }
void serialize(auto& archive, position& place) { archive(place.shard, place.partition_key); }

void serialize(auto& archive, range_span& span) {
  archive(span.shard.table, span.shard.shard, span.start, span.end);
}

void serialize(auto& archive, range_descriptor& range) {
  archive(range.span, range.start_is_fixed);
}

void serialize(auto& archive, placed_range& range) { archive(range.descriptor, range.pool); }

void serialize(auto& archive, move_record& move) {
  archive(move.epoch, move.state, move.range, move.other_pool);
}

}  // namespace tablecast
