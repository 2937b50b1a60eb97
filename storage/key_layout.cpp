#include "key_layout.hpp"

#include "archive.hpp"

namespace tablecast {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t shard_prefix_bytes = sizeof(table_id) + sizeof(shard_id);
constexpr std::string_view escaped_zero = "\x00\xff"sv;

/// The end of the PartitionKey, then the kind. Other kinds leave room in the same partition for
/// rows that are not entities.
constexpr std::string_view entity_marker = "\x00\x01\x10"sv;

std::string start_key(shard_ref shard, std::string_view partition_key, std::size_t more_bytes) {
  std::string key;
  key.reserve(shard_prefix_bytes + partition_key.size() + more_bytes);
  append_big_endian(key, shard.table);
  append_big_endian(key, shard.shard);
  for (auto zero = partition_key.find('\0'); zero != std::string_view::npos;
       zero = partition_key.find('\0')) {
    key.append(partition_key.substr(0, zero)).append(escaped_zero);
    partition_key.remove_prefix(zero + 1);
  }
  key.append(partition_key);
  return key;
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

void decode_row_key(std::string_view key, entity_key& decoded) {
  decoded.partition_key.clear();
  key.remove_prefix(std::min(key.size(), shard_prefix_bytes));
  while (true) {
    const std::size_t zero = std::min(key.find('\0'), key.size());
    decoded.partition_key.append(key.substr(0, zero));
    key.remove_prefix(zero);
    if (!key.starts_with(escaped_zero)) break;
    decoded.partition_key += '\0';
    key.remove_prefix(escaped_zero.size());
  }
  if (!key.starts_with(entity_marker)) throw_malformed("its key is not an entity's");
  decoded.row_key = key.substr(entity_marker.size());
}

std::string prefix_end(std::string prefix) {
  if (prefix.empty()) return end_of_keys;
  ++prefix.back();
  return prefix;
}

}  // namespace tablecast
