#pragma once

#include "hosted_range.hpp"
#include "partition/admission.hpp"
#include "partition/write_job.hpp"
#include "supervisor/load_meter.hpp"
#include "supervisor/served_table.hpp"
#include "text.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace tablecast {

/// A range that is in service, with what its callers share.
struct served_range : hosted_range {
  explicit served_range(hosted_range range) : hosted_range(std::move(range)) {}

  std::shared_ptr<admission::account> account = std::make_shared<admission::account>();
  std::shared_ptr<load_meter> meter = std::make_shared<load_meter>();
};

inline error dropped_error() { return {errc::table_not_found, "the table has been dropped"}; }
inline error moved_error() { return {errc::moved, "the range is not on this node"}; }

/// Where each of this node's partitions is. Any thread may look up; only the supervisor changes it.
///
/// Reads and writes are routed separately. While a range changes hands, its reads stay with the old
/// owner, and its writes already queue at the new one.
///
/// Each lookup throws `errc::table_not_found` if the table is not there, and `errc::moved` if the
/// range is on another node.
class range_map {
 public:
  using table_ptr = std::shared_ptr<const served_table>;
  using range_ptr = std::shared_ptr<served_range>;
  using inbox_ptr = std::shared_ptr<partition_inbox>;

  table_ptr table(std::string_view name) const;
  table_ptr table(table_id id) const;

  /// Also finds the table that holds an index's rows, as TABLE.INDEX.
  table_ptr table_or_index(std::string_view name) const;

  /// These two give null instead.
  table_ptr find_table(std::string_view name) const;
  table_ptr find_table(table_id id) const;

  /// In alphabetical order, with those of indexes.
  std::vector<table_ptr> tables() const;

  /// Null if it is on another node.
  range_ptr find_range(const range_place& place) const;

  range_ptr range_at(shard_ref shard, std::string_view partition_key) const;

  /// The range that holds the keys just below this partition.
  range_ptr range_before(shard_ref shard, std::string_view partition_key) const;

  /// Let go of it soon: its actor cannot retire until then.
  inbox_ptr inbox_at(shard_ref shard, std::string_view partition_key) const;

  /// Those that start inside the region, in key order.
  std::vector<range_ptr> ranges_in(const region& keys) const;

  /// Whether a range has been looked up or replaced since the last call.
  bool take_activity() { return is_active_.exchange(false); }
  void note_activity() const;

  /// The operations and written bytes of the table's ranges that have been replaced.
  usage retired_usage(table_id table) const;

  /// Rises whenever ranges are replaced.
  std::uint64_t version() const { return version_; }

  void put_table(const table_ptr& table);
  void erase_table(const table_record& table);

  /// Each replaces, in one step, all that starts inside the region. Returns the ranges replaced.
  std::vector<range_ptr> replace_ranges(const region& keys, const std::vector<range_ptr>& ranges);
  void replace_inboxes(const region& keys, std::map<position, inbox_ptr, std::less<>> inboxes);

 private:
  std::atomic<std::uint64_t> version_ = 0;
  mutable std::atomic<bool> is_active_ = true;
  mutable std::mutex mutex_;
  std::map<std::string, table_ptr, less_ignoring_case> tables_;
  std::map<table_id, table_ptr> tables_by_id_;
  std::map<table_id, usage> retired_;
  std::map<position, range_ptr, std::less<>> ranges_;
  std::map<position, inbox_ptr, std::less<>> inboxes_;
};

}  // namespace tablecast
