#pragma once

#include "rows/local_indexes.hpp"
#include "rows/slice.hpp"

#include <optional>
#include <string>
#include <vector>

namespace tablecast {

/// Checks one request against a range's rows, those in flight included, and turns it into effects:
/// the entities, their rows in local indexes, and the entry for the change log.
class write_draft {
 public:
  /// `expiry` is null if nothing can expire.
  write_draft(const hosted_range& range, const write_stamp& stamp, table_expiry::write* expiry,
              unindexed_keys& unindexed)
      : range_(range), stamp_(stamp), expiry_(expiry), unindexed_(unindexed) {}

  /// Takes what it needs from the write, and returns its refusal if it has one. `finished` is the
  /// intent that it applies or discards, if there is one.
  error add(slice_write& work, const intent* finished);

  effects finish() &&;

  /// Gives the intent the rows, without all that follows from them.
  void finish_as(intent& made) &&;

  bool has_read_queued_rows() const { return has_read_queued_rows_; }

 private:
  error add(write_request& request, std::span<database::row_lookup> stored);
  error add(internal_write& work);
  error swap(internal_write& work, std::span<database::row_lookup> stored, transaction_step* step);
  void apply(const intent& committed);
  error check_unique_changes(slice_write& work) const;
  error add_row(const write_request& request, row_write& row, database::row_lookup& stored);
  void change(std::string key, std::optional<std::string> before, std::optional<std::string> after);
  error reindex(const internal_write& work);
  error tally(internal_write& work);

  /// Returns the index of the change at fault with its error. If `is_committed`, an entity whose
  /// unique key is taken goes without its row, and the index's backfill then finds the duplicate.
  std::pair<std::size_t, error> update_local_indexes(bool is_committed = false);
  local_index_update start_local_update();

  /// Refuses a change that gives its entity the unique key of one that has yet to be indexed.
  error check_unindexed(const local_index& index, const entity_key& key, std::size_t change);

  bool needs_before() const { return range_.rules.log || !range_.rules.local_indexes.empty(); }
  bool has_expired(std::string_view stored) const;
  std::optional<std::string> latest(std::string_view key);

  const hosted_range& range_;
  write_stamp stamp_;
  transaction_id transaction_;
  table_expiry::write* const expiry_;
  unindexed_keys& unindexed_;
  effects effects_;
  std::size_t own_changes_ = 0;  ///< They come before those of derived rows.
  std::vector<std::string> checked_rows_;
  bool has_read_queued_rows_ = false;

  /// If `needs_before`, what each change of an entity replaces. Those come before derived rows.
  std::vector<std::optional<std::string>> replaced_;
};

/// Why the write would be refused if its partition held nothing, if it would be.
error refusal_by_empty_partition(const write_request& request);

}  // namespace tablecast
