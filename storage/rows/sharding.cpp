#include "rows/sharding.hpp"

#include <tablecast/limits.hpp>

#include "text.hpp"
#include "validation.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

namespace tablecast {
namespace {

using part = shard_key_rule::part;

void check_rule(const shard_key_rule& rule) {
  const int ways = (rule.delimiter.empty() ? 0 : 1) + (rule.length > 0 ? 1 : 0);
  require(ways == (rule.taken == part::whole ? 0 : 1),
          "a shard key is the whole PartitionKey, or a prefix or suffix with either a delimiter "
          "or a length");
  check_key("the shard key's delimiter", rule.delimiter).value();
  require(first_characters(rule.delimiter, 1) == rule.delimiter,
          "the shard key's delimiter must be one character");
}

/// For a whole or prefix rule, under which a shard key's partitions lie in one or two stretches.
std::vector<range_span> stretches_of(shard_ref shard, const shard_key_rule& rule,
                                     std::string_view shard_key) {
  if (rule.shard_key_of(shard_key) != shard_key) return {};
  const auto starting_with = [&](const std::string& prefix) {
    return range_span{shard, prefix, text_after_prefix(prefix).value_or(end_of_keys)};
  };
  const std::string key(shard_key);
  const range_span itself{shard, key, next_partition(key)};
  if (!rule.delimiter.empty()) {
    range_span extensions = starting_with(key + rule.delimiter);
    if (extensions.start > itself.end) return {itself, extensions};
    return {{shard, key, extensions.end}};
  }
  const bool has_full_length = rule.shard_key_of(itself.end) == key;
  return {has_full_length ? starting_with(key) : itself};
}

bool share_a_prefix(const shard_key_rule& rule, const entity_key& low, const entity_key& high) {
  return std::ranges::any_of(
      stretches_of({}, rule, rule.shard_key_of(low.partition_key)), [&](const range_span& each) {
        return each.start <= low.partition_key && high <= entity_key{each.end, ""};
      });
}

}  // namespace

table_record describe_table(std::string_view name, const table_options& layout) {
  result<void>(check_table_name(name)).value();
  check_rule(layout.shard_key);
  const sharding strategy = layout.sharding;
  require(strategy != sharding::range || layout.shard_key == shard_key_rule{},
          "a shard key is for hash and lookup sharding");
  require(strategy == sharding::lookup || layout.lookup_map.empty(),
          "a lookup map is for lookup sharding");
  require(strategy == sharding::range || layout.split_points.empty(),
          "split points are for range sharding");
  require(layout.split_points.size() <= limits::split_points_max,
          fmt::format("a table takes at most {} split points", limits::split_points_max));
  require(strategy == sharding::range || !layout.reference,
          "a reference table is under range sharding");
  for (const auto& key : layout.split_points) check_key("split point", key).value();

  table_record table{0, std::string(name), false, strategy, layout.shard_key};
  table.is_reference = layout.reference;
  if (layout.reference) table.feed = {std::chrono::hours(1), datetime()};
  if (strategy == sharding::hash) {
    require(layout.shards >= 1 && layout.shards <= limits::shards_max,
            fmt::format("a hashed table has from 1 to {} shards", limits::shards_max));
    table.shards = layout.shards;
  } else if (strategy == sharding::lookup) {
    table.lookup_map = layout.lookup_map.empty() ? table.name : layout.lookup_map;
    result<void>(check_name("lookup map", table.lookup_map)).value();
    if (has_shard_per_suffix(table)) table.shards = 0;
  }
  return table;
}

bool has_shard_per_suffix(const table_record& table) {
  return table.strategy == sharding::lookup && table.shard_key.taken == part::suffix;
}

std::optional<shard_id> shard_of(const table_record& table, std::string_view partition_key) {
  if (table.strategy != sharding::hash && !has_shard_per_suffix(table)) return 0;
  const std::string_view key = table.shard_key.shard_key_of(partition_key);
  // The hash is part of the format.
  if (table.strategy == sharding::hash) return XXH64(key.data(), key.size(), 0) % table.shards;
  const auto found = table.suffix_shards.find(key);
  return found == table.suffix_shards.end() ? std::nullopt : std::optional(found->second);
}

bool has_one_shard_key(const shard_key_rule& rule, const seek& keys) {
  return keys.is_in_one_partition() ||
         (rule.taken == part::prefix && share_a_prefix(rule, keys.low, keys.high));
}

std::pair<std::uint32_t, std::uint32_t> shards_of(const table_record& table, const seek& keys) {
  if (!has_one_shard_key(table.shard_key, keys)) return {0, table.shards};
  const auto shard = shard_of(table, keys.low.partition_key);
  if (!shard) return {0, 0};
  return {*shard, *shard + 1};
}

std::vector<range_span> spans_of(const table_record& table, std::string_view shard_key) {
  if (!has_shard_per_suffix(table)) return stretches_of({table.id, 0}, table.shard_key, shard_key);
  const auto found = table.suffix_shards.find(shard_key);
  if (found == table.suffix_shards.end()) return {};
  return {{{table.id, found->second}, ""}};
}

std::optional<std::string> shard_key_of(const table_record& table, const range_span& span) {
  if (has_shard_per_suffix(table)) {
    for (const auto& [suffix, shard] : table.suffix_shards) {
      if (shard == span.shard.shard) return suffix;
    }
  } else if (share_a_prefix(table.shard_key, {span.start, ""}, {span.end, ""})) {
    return std::string(table.shard_key.shard_key_of(span.start));
  }
  return std::nullopt;
}

}  // namespace tablecast
