#pragma once

// The catalog's keys and values. docs/format.md describes them.

#include "catalog/records.hpp"
#include "filter_node.hpp"
#include "rows/table_record.hpp"
#include "validation.hpp"

#include <cereal/types/map.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

namespace catalog_keys {

inline constexpr char annotation = 'a';
inline constexpr char initial_ranges = 'b';
inline constexpr char copies = 'c';
inline constexpr char event = 'e';
inline constexpr char term_mark = 'h';
inline constexpr char last_id = 'i';
inline constexpr char lookup = 'l';
inline constexpr char pool = 'p';
inline constexpr char replicas = 'r';
inline constexpr char table = 't';
inline constexpr char progress = 'x';

inline std::string of(char tag, std::uint32_t id) {
  std::string key(1, tag);
  append_big_endian(key, id);
  return key;
}

/// The id in a key that `of` began.
inline std::uint32_t id_in(std::string_view key) {
  std::uint32_t id = 0;
  for (const char each : key.substr(1, sizeof id)) id = (id << 8) | static_cast<std::uint8_t>(each);
  return id;
}

}  // namespace catalog_keys

template <>
inline constexpr std::uint8_t encoding_version<table_record> = 2;
template <>
inline constexpr std::uint8_t encoding_version<index_progress> = 2;

/// In format 1, a value of another type counted as less than the operand, and so did a number of a
/// narrower type.
inline bool meant_otherwise_in_format_1(const filter& where) {
  const filter::node& node = where.root();
  if (node.is != filter::node::kind::compare)
    return std::ranges::any_of(node.operands, meant_otherwise_in_format_1);
  if (is_system_property(node.property) && where.check()) return false;
  return node.op == comparison::lt || node.op == comparison::le ||
         node.operand.type() == value_type::int64 || node.operand.type() == value_type::float64;
}

void serialize(auto& archive, index_record& index) {
  archive(index.id, index.name, index.definition, index.is_view, index.is_dropped);
  if (has_version(archive, 2)) return void(archive(index.is_outdated, index.is_replacement));
  index.is_outdated = !index.is_dropped && meant_otherwise_in_format_1(index.definition.where);
}

void serialize(auto& archive, index_progress& progress) {
  archive(progress.index, progress.applied, progress.backfill_from, progress.backfilled,
          progress.is_stale, progress.last_used);
  if (has_version(archive, 2)) archive(progress.violation);
}

void serialize(auto& archive, ended_rule& ended) { archive(ended.rule, ended.ended_at); }

void serialize(auto& archive, consumer_record& consumer) {
  archive(consumer.id, consumer.name, consumer.lag_max, consumer.position);
}

void serialize(auto& archive, feed_record& feed) {
  archive(feed.retention, feed.horizon);
  if (has_version(archive, 2)) archive(feed.consumers);
}

void serialize(auto& archive, table_record& table) {
  shard_key_rule& rule = table.shard_key;
  archive(table.id, table.name, table.ready, table.strategy, rule.taken, rule.delimiter,
          rule.length, table.lookup_map, table.shards, table.suffix_shards, table.owner,
          table.indexes, table.feed, table.expiry.rule, table.is_reference);
  if (has_version(archive, 2)) archive(table.expiry.previous, table.pending_shards);
}

}  // namespace tablecast
