#pragma once

#include "admission.hpp"
#include "catalog/snapshot.hpp"
#include "live_index.hpp"
#include "load_meter.hpp"
#include "published.hpp"
#include "rows/hosted_range.hpp"

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace tablecast {

/// A range that is in service, with what its callers share.
struct served_range : hosted_range {
  explicit served_range(hosted_range range) : hosted_range(std::move(range)) {}

  std::shared_ptr<admission::account> account = std::make_shared<admission::account>();
  std::shared_ptr<load_meter> meter = std::make_shared<load_meter>();
};

/// A table that is in service. A change makes a copy, which shares the log, the expiry and the
/// indexes.
struct served_table : table_record {
  /// With no index or feed yet; see `adopt`.
  served_table(const table_record& record, stamp_clock& clock);

  /// Takes up the record, and the progress that the catalog has for any new index.
  void adopt(const table_record& record, const catalog_snapshot& catalog,
             const upkeep_options& upkeep);

  /// Whether writes entail the same under the record.
  bool has_rules_of(const table_record& record) const;
  write_rules rules() const;

  /// Also finds views, and ignores case. Throws `errc::index_not_found`.
  std::shared_ptr<live_index> index(std::string_view index_name) const;

  /// Null if there is none.
  std::shared_ptr<live_index> find_index(table_id index_id) const;

  /// The position after which its feed and its indexes keep the log.
  datetime log_kept_after() const;

  std::shared_ptr<change_log> log;
  std::shared_ptr<table_expiry> live_expiry;
  std::vector<std::shared_ptr<live_index>> live_indexes;  ///< One for each of `indexes`.

  /// At the feed's horizon, if there is a feed.
  std::shared_ptr<change_log::cursor> feed_cursor;

  /// This node's copy of a reference table, while it has a whole one.
  std::shared_ptr<published<served_range>> copy = std::make_shared<published<served_range>>();
};

/// The table's index or view of that name, in any case. Null if there is none.
const index_record* find_index(const table_record& table, std::string_view name);

/// Throws `errc::index_not_found` instead.
const index_record& index_of(const table_record& table, std::string_view name);

/// The one that is being built to take that one's place. Null if there is none.
const index_record* find_replacement(const table_record& table, std::string_view name);

/// The consumer of the table's feed by that name, in any case. Null if there is none.
const consumer_record* find_consumer(const table_record& table, std::string_view name);

/// Throws `errc::not_found` instead.
const consumer_record& consumer_of(const table_record& table, std::string_view name);

}  // namespace tablecast
