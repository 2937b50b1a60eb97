#pragma once

#include <tablecast/filter.hpp>

#include "rows/hosted_range.hpp"
#include "rows/seek_list.hpp"

#include <cstddef>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// What to look for in a scan.
struct scan_spec {
  filter where;
  std::vector<std::string> select;  ///< Sorted. Empty selects everything.
  bool count_only = false;
};

/// When a scan pauses.
struct scan_quota {
  std::size_t work = 0;
  std::size_t entities = std::numeric_limits<std::size_t>::max();
  std::size_t bytes = std::numeric_limits<std::size_t>::max();

  /// Whether to take a first entity that is larger than `bytes`.
  bool must_advance = true;
};

struct found_entity {
  entity found;
  std::size_t stored_bytes = 0;
};

struct scan_progress {
  std::size_t work = 0;
  std::size_t examined = 0;
  std::size_t matched = 0;
  std::size_t bytes = 0;
  bool is_out_of_bytes = false;  ///< It paused at a match that did not fit.
  std::string last_partition{};
};

/// Whether a snapshot passes over the entities that have expired. One that does may first have to
/// wait for a write that renews one.
enum class expired_rows : std::uint8_t { hide, show };

/// A range at one moment, on this node or another. Failures are exceptions.
class range_snapshot {
 public:
  virtual ~range_snapshot() = default;

  virtual const range_span& span() const = 0;

  virtual std::vector<std::optional<entity>> get_many(
      const std::vector<entity_key>& keys) const = 0;

  /// Consumes `seeks` until they or the quota run out, and appends the matches to `out`.
  virtual scan_progress scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                             std::deque<found_entity>& out) const = 0;

  /// The rows with these stored keys, as they are stored.
  virtual std::vector<std::optional<std::string>> get_stored(
      const std::vector<std::string>& keys) const = 0;

  /// Visits rows of any kind, expired or not, as they are stored.
  virtual void scan_stored(const key_interval& keys, direction order,
                           const database::visitor& visit) const = 0;
};

/// Reads a range of this node, on the calling thread.
class range_reader : public range_snapshot {
 public:
  /// `tier` is for gets.
  explicit range_reader(std::shared_ptr<const hosted_range> range, read_tier tier = read_tier::any)
      : range_(std::move(range)), tier_(tier) {}

  /// The entity's record as it is now, unless it has expired. That is valid only if the generation
  /// has not ended afterwards.
  shared_bytes get_latest(const entity_key& key, const wait_check& check_wanted);

  /// Reads from one snapshot from here on. False if the generation has ended, so that the rows may
  /// be somewhere else by now.
  [[nodiscard]] bool freeze(expired_rows expired = expired_rows::show,
                            const wait_check& check_wanted = {});

  const range_span& span() const override { return range_->span(); }

  std::vector<std::optional<entity>> get_many(const std::vector<entity_key>& keys) const override;

  scan_progress scan(seek_list& seeks, const scan_spec& spec, const scan_quota& quota,
                     std::deque<found_entity>& out) const override;

  std::vector<std::optional<std::string>> get_stored(
      const std::vector<std::string>& keys) const override;
  void scan_stored(const key_interval& keys, direction order,
                   const database::visitor& visit) const override {
    range_->home->data().scan(column::rows, keys, order, snapshot_, visit);
  }

  /// The first or last PartitionKey that is stored, if any is.
  std::optional<std::string> edge_partition(direction from) const;

  /// A PartitionKey, not the first, that has about half of the stored bytes before it. Empty if the
  /// range holds fewer than two partitions.
  std::optional<std::string> middle_partition() const;

 private:
  void wait_for_transactions(const entity_key& key, const wait_check& check_wanted) const;

  /// Expired or not.
  shared_bytes read(const entity_key& key) const;
  shared_bytes read_unexpired(const entity_key& key) const;
  std::optional<std::string> first_partition_in(const key_interval& keys, direction order) const;
  void read_seek(const seek& keys, direction order, const database::visitor& visit) const;

  std::shared_ptr<const hosted_range> range_;
  read_tier tier_;
  database::snapshot snapshot_;
  expiry_cutoff expiry_;
};

}  // namespace tablecast
