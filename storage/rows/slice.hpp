#pragma once

#include "requests.hpp"
#include "rows/hosted_range.hpp"
#include "rows/unindexed_keys.hpp"

#include <functional>
#include <variant>

namespace tablecast {

/// The store's own work on rows, which may be in several of a range's partitions.
struct internal_write {
  enum class kind : std::uint8_t {
    put,      ///< Stores or erases each row as it is given.
    reindex,  ///< Gives each entity its rows in the local index `index`.
    expire,   ///< Deletes each entity that has expired.
    tally,    ///< As `put`, for members of a view, and changes their groups' totals to match.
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
};

using slice_request = std::variant<write_request, internal_write>;

/// A request, with what has been read for it so far.
struct slice_write {
  slice_request request;

  /// For a `write_request`: what each of its rows holds before it.
  std::vector<database::row_lookup> rows{};
  bool has_read_queued_rows = false;
  error read_failure{};

  /// `commit_queue::failures()` from before the first read.
  std::optional<std::uint64_t> basis{};
};

/// A range's rows, with the rules for changing them. It is the range's only writer, and is not
/// thread-safe. It never waits for a sync: each write is checked against the writes still in
/// flight as well as the disk, and then handed to the pool.
class slice {
 public:
  /// Called once: before `write` returns, or later on the commit thread.
  using completion = std::function<void(result<etag>)>;

  explicit slice(hosted_range range) : range_(std::move(range)) {}

  /// Reads what the write depends on. Returns false if the write needs more than `tier`, and must
  /// then be called again with `read_tier::any`.
  bool look_up(slice_write& work, read_tier tier) const;

  /// Follows `look_up`, with no other write between. Applies all the rows or none. They share one
  /// Timestamp.
  void write(slice_write work, completion done);

  /// Whether to hold further writes back until `when_drained` calls.
  bool is_congested() const { return range_.home->commits().is_congested(*range_.generation); }

  /// Calls, on the commit thread, once all that is in flight now has ended.
  void when_drained(std::function<void()> notify);

 private:
  /// Returns whether there is such a request, and its `write_id` has decided its outcome.
  bool settle_by_earlier_try(const write_request* request, std::uint64_t basis,
                             const completion& done);
  void answer_after_queue(result<etag> answer, std::uint64_t basis, completion done);

  hosted_range range_;
  unindexed_keys unindexed_;
};

}  // namespace tablecast
