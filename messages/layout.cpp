#include <tablecast/layout.hpp>
#include <tablecast/status.hpp>

#include "text.hpp"

#include <fmt/format.h>

namespace tablecast {

std::string_view shard_key_rule::shard_key_of(std::string_view partition_key) const {
  if (taken == part::whole) return partition_key;
  if (taken == part::prefix) {
    return delimiter.empty() ? first_characters(partition_key, length)
                             : partition_key.substr(0, partition_key.find(delimiter));
  }
  if (delimiter.empty()) return last_characters(partition_key, length);
  const std::size_t found = partition_key.rfind(delimiter);
  return partition_key.substr(found == std::string_view::npos ? 0 : found + delimiter.size());
}

std::string_view to_string(sharding strategy) {
  switch (strategy) {
    case sharding::range: return "range";
    case sharding::hash: return "hash";
    case sharding::lookup: return "lookup";
  }
  return "unknown";
}

std::string_view to_string(copy_state state) {
  switch (state) {
    case copy_state::leader: return "leader";
    case copy_state::standby: return "standby";
    case copy_state::building: return "building";
    case copy_state::down: return "down";
  }
  return "unknown";
}

std::string_view to_string(event_kind kind) {
  switch (kind) {
    case event_kind::split: return "split";
    case event_kind::merge: return "merge";
    case event_kind::move: return "move";
    case event_kind::failure: return "failure";
    case event_kind::replication: return "replication";
  }
  return "unknown";
}

std::string_view to_string(advice_kind kind) {
  switch (kind) {
    case advice_kind::hot_partition: return "hot_partition";
    case advice_kind::sequential_keys: return "sequential_keys";
    case advice_kind::range_limit: return "range_limit";
    case advice_kind::few_index_values: return "few_index_values";
    case advice_kind::skewed_index: return "skewed_index";
    case advice_kind::unused_index: return "unused_index";
    case advice_kind::expiry_type: return "expiry_type";
  }
  return "unknown";
}

std::string_view to_string(index_state state) {
  switch (state) {
    case index_state::building: return "building";
    case index_state::ready: return "ready";
    case index_state::stale: return "stale";
    case index_state::failed: return "failed";
  }
  return "unknown";
}

std::string to_string(const event& shown) {
  return fmt::format("{}: {} ({})", shown.table, shown.action, shown.reason);
}

}  // namespace tablecast
