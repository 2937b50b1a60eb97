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

  /// If it was read for a consumer: where that goes on from after this group.
  std::string token{};

  /// The same in all the groups that one `store::commit` made, in any table. Otherwise empty.
  std::string transaction_id{};
};

struct change_page {
  /// In the order in which each partition was written.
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

  /// Reads for this consumer: with no token, from where that stands. Reading does not move it;
  /// `transaction::advance` does.
  std::string consumer{};
};

struct consumer_options {
  /// For how long a change is kept for it, if that is longer than the feed's retention. A consumer
  /// that falls further behind gets `errc::changes_expired`.
  std::chrono::milliseconds lag_max = std::chrono::days(7);

  /// A new consumer starts with the changes still to come, and not with the oldest that is kept.
  bool from_now = false;
};

struct consumer_info {
  std::string name;
  std::chrono::milliseconds lag_max{};

  /// The age of the oldest change that it has yet to pass. 0 if there is none.
  std::chrono::milliseconds lag{};

  /// Changes that it had yet to pass are gone. Drop it, and declare it again.
  bool has_expired = false;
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
