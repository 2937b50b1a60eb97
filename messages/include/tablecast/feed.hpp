#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/limits.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// A delete has no `after`. An insert has no `before`, unless it replaces an entity that has
/// expired and has yet to be swept.
struct change {
  std::optional<entity> before;
  std::optional<entity> after;
};

/// What one write, transaction or expiry did to one partition.
struct change_group {
  datetime time;
  std::string partition_key;
  std::vector<change> changes;
};

struct change_page {
  /// In order of time, and so in the order in which each partition was written.
  std::vector<change_group> groups;

  /// Where to go on from. Never empty, and valid across restarts and changes of layout.
  std::string token;
};

struct feed_query {
  /// An earlier page's token. Empty starts with the oldest change that is kept.
  std::string token{};

  /// With no token, starts with the changes still to come instead.
  bool from_now = false;

  /// How long to wait for a change before returning an empty page. The deadline cuts it short.
  std::chrono::milliseconds wait{};

  /// A page ends with the write that brings it to this many changes, or to
  /// `limits::page_bytes_max`.
  std::size_t page_size = limits::page_entities_max;
};

/// When a table's entities expire. With both members, whichever comes first; with neither, never.
struct expiry_rule {
  /// At the time that this property holds, if it is a DateTime. The status warns of other types.
  std::string property{};

  /// This long after their last write.
  std::optional<std::chrono::milliseconds> age{};

  bool is_set() const { return !property.empty() || age; }

  /// Fails if `set_expiry` would refuse it.
  result<void> check() const;

  bool operator==(const expiry_rule&) const = default;
};

}  // namespace tablecast
