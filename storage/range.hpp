#pragma once

#include "effects.hpp"
#include "key_layout.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

using pool_id = std::uint32_t;

/// The partitions of one shard from `start` up to, but not including, `end`.
struct range_span {
  shard_ref shard;
  std::string start;
  std::string end = end_of_keys;

  bool contains(std::string_view partition_key) const {
    return start <= partition_key && partition_key < end;
  }

  key_interval keys() const {
    return {partition_start_key(shard, start), partition_start_key(shard, end)};
  }

  auto operator<=>(const range_span&) const = default;
};

/// A pool's record of a range that it holds.
struct range_descriptor {
  range_span span;
};

void serialize(auto& archive, range_span& span) {
  archive(span.shard.table, span.shard.shard, span.start, span.end);
}

void serialize(auto& archive, range_descriptor& range) { archive(range.span); }

}  // namespace tablecast
