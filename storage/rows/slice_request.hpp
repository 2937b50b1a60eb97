#pragma once

// What a slice is asked to write.

#include "pool/commit_queue.hpp"
#include "pool/key_locks.hpp"
#include "requests.hpp"
#include "rows/index_rows.hpp"

#include <memory>
#include <optional>
#include <variant>
#include <vector>

namespace tablecast {

/// The store's own work on rows, which may be in several of a range's partitions.
struct internal_write {
  enum class kind : std::uint8_t {
    put,      ///< Stores or erases each row as it is given.
    reindex,  ///< Gives each entity its rows in the local index `index`.
    expire,   ///< Deletes each entity that has expired.
    tally,    ///< As `put`, for members of a view, and changes their groups' totals to match.
    swap,     ///< As `put`, for each row that holds what is `expected`.

    // For these two, the one row has the key of the intent.
    apply_intent,
    discard_intent,
  };

  struct row {
    std::string key;  ///< As it is stored.
    std::optional<std::string> value{};
  };

  kind is = kind::put;
  std::vector<row> rows{};
  table_id index = 0;

  /// A full disk refuses it. The others follow from writes that were accepted, or free space.
  bool is_backfill = false;

  std::vector<std::optional<std::string>> expected{};  ///< For `swap`, one for each row.

  // These two divide it.
  internal_write without_rows() const { return {is, {}, index, is_backfill}; }
  void move_row_to(internal_write& part, std::size_t number) {
    part.rows.push_back(std::move(rows[number]));
    if (is == kind::swap) part.expected.push_back(std::move(expected.at(number)));
  }

  /// Whether it touches rows that a transaction can lock.
  bool needs_locks() const { return is == kind::reindex || is == kind::expire || is == kind::swap; }
};

using slice_request = std::variant<write_request, internal_write>;

/// Each adds the locks that keep transactions away from the request's rows.
void add_locks(lock_keys& keys, shard_ref shard, const write_request& request,
               bool locks_partition);
void add_locks(lock_keys& keys, const internal_write& work);
void add_locks(lock_keys& keys, shard_ref shard, const slice_request& request,
               bool locks_partition);

/// The key of the intent that the request applies or discards. Null for any other request.
const std::string* intent_finished_by(const slice_request& request);

/// A key that an entity gains or gives up, in a unique index that is not local.
struct unique_change {
  table_id index = 0;
  std::string key;
  std::string row_key;
  bool is_gained = false;

  bool operator==(const unique_change&) const = default;
};

void add_unique_changes(std::vector<unique_change>& changes, const index_shape& shape,
                        const entity_key& key, std::optional<std::string_view> before,
                        std::optional<std::string_view> after);

/// Refuses more than `limits::unique_keys_max`.
error check_unique_count(std::size_t changes);

/// Makes a write one partition's part of a transaction. In the pool that decides the transaction,
/// the slice *stages* it: it leaves the commit here, to be joined with the others. In any other
/// pool it stores an intent.
struct transaction_step {
  transaction_step(transaction_id id, pool_id deciding, position place)
      : transaction(id), deciding_pool(deciding), partition(std::move(place)) {}

  /// A commit that nobody has taken fails.
  ~transaction_step() {
    if (staged && staged->done) staged->done({errc::unavailable, "the transaction was given up"});
  }

  transaction_step(const transaction_step&) = delete;
  transaction_step& operator=(const transaction_step&) = delete;

  error refuse_as_outdated() {
    is_outdated = true;
    return {errc::conflict, "the transaction's claims have changed"};
  }

  const transaction_id transaction;
  const pool_id deciding_pool;
  const position partition;
  bool is_staged = false;
  bool locks_partition = false;
  bool is_store_transaction = true;           ///< Or else a plain write that was diverted.
  std::vector<unique_change> unique_changes;  ///< Those that the transaction has planned for.

  // The slice fills in the rest.

  /// Empty after a success only if the write's receipt shows that it was made earlier.
  std::optional<commit> staged;

  /// The part was refused because it has other `unique_changes`, which have replaced the planned
  /// ones, or because its row to swap holds `found`.
  bool is_outdated = false;
  std::optional<std::string> found;
};

/// Takes what the steps have staged, as one commit. Its `done` is null if none of them has one.
commit join_staged(const std::vector<std::shared_ptr<transaction_step>>& steps);

/// A request, with what has been read for it so far.
struct slice_write {
  slice_request request;

  key_locks::handle lock{};  ///< On its rows. Most writes have none, and give way to any.
  std::shared_ptr<transaction_step> step{};

  /// What a user's write would do, if it must become a transaction for that.
  std::vector<unique_change> unique_changes{};

  /// What each of the request's rows holds before it, if that is needed.
  std::vector<database::row_lookup> rows{};
  bool has_read_queued_rows = false;
  error read_failure{};

  /// `commit_queue::failures()` from before the first read.
  std::optional<std::uint64_t> basis{};
};

}  // namespace tablecast
