#include "pool/key_layout.hpp"

#include "archive.hpp"

#include <algorithm>

namespace tablecast {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t shard_prefix_bytes = sizeof(table_id) + sizeof(shard_id);
constexpr std::string_view escaped_zero = "\x00\xff"sv;

/// The end of the PartitionKey, then the kind.
constexpr std::string_view entity_marker = "\x00\x01\x10"sv;
constexpr std::string_view local_index_marker = "\x00\x01\x20"sv;
constexpr std::string_view claim_marker = "\x00\x01\x30"sv;

std::string start_key(shard_ref shard, std::string_view partition_key, std::size_t more_bytes) {
  std::string key;
  key.reserve(shard_prefix_bytes + partition_key.size() + more_bytes);
  append_big_endian(key, shard.table);
  append_big_endian(key, shard.shard);
  append_escaped(key, partition_key);
  return key;
}

/// Leaves what follows the PartitionKey in `key`.
void take_partition(std::string_view& key, std::string& partition_key) {
  partition_key.clear();
  key.remove_prefix(std::min(key.size(), shard_prefix_bytes));
  while (true) {
    const std::size_t zero = std::min(key.find('\0'), key.size());
    partition_key.append(key.substr(0, zero));
    key.remove_prefix(zero);
    if (!key.starts_with(escaped_zero)) return;
    partition_key += '\0';
    key.remove_prefix(escaped_zero.size());
  }
}

}  // namespace

std::string partition_start_key(shard_ref shard, std::string_view partition_key) {
  return start_key(shard, partition_key, 0);
}

std::string row_key_of(shard_ref shard, std::string_view partition_key, std::string_view row_key) {
  std::string key = start_key(shard, partition_key, entity_marker.size() + row_key.size());
  key.append(entity_marker).append(row_key);
  return key;
}

std::string local_index_prefix(shard_ref shard, std::string_view partition_key, table_id index) {
  std::string key = start_key(shard, partition_key, 0).append(local_index_marker);
  append_big_endian(key, index);
  return key;
}

std::string claim_key_of(shard_ref shard, std::string_view partition_key, std::string_view name) {
  return start_key(shard, partition_key, claim_marker.size() + name.size())
      .append(claim_marker)
      .append(name);
}

void append_escaped(std::string& key, std::string_view text) {
  for (auto zero = text.find('\0'); zero != std::string_view::npos; zero = text.find('\0')) {
    key.append(text.substr(0, zero)).append(escaped_zero);
    text.remove_prefix(zero + 1);
  }
  key.append(text);
}

shard_ref shard_in(std::string_view key) {
  std::uint64_t bits = 0;
  for (const char byte : key.substr(0, shard_prefix_bytes)) {
    bits = (bits << 8) | static_cast<std::uint8_t>(byte);
  }
  return {static_cast<table_id>(bits >> 16), static_cast<shard_id>(bits)};
}

std::string partition_in(std::string_view key) {
  std::string partition_key;
  take_partition(key, partition_key);
  return partition_key;
}

bool decode_row_key(std::string_view key, entity_key& decoded) {
  take_partition(key, decoded.partition_key);
  if (!key.starts_with(entity_marker)) {
    if (key.starts_with(local_index_marker) || key.starts_with(claim_marker)) return false;
    throw_malformed("its key is of no known kind");
  }
  decoded.row_key = key.substr(entity_marker.size());
  return true;
}

std::string prefix_end(std::string prefix) {
  if (prefix.empty()) return end_of_keys;
  ++prefix.back();
  return prefix;
}

}  // namespace tablecast
