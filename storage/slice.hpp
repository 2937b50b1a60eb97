#pragma once

#include "hosted_range.hpp"
#include "requests.hpp"

#include <functional>

namespace tablecast {

/// A range's rows, with the rules for changing them. It is the range's only writer, and is not
/// thread-safe. It never waits for a sync: each write is checked against the writes still in
/// flight as well as the disk, and then handed to the pool.
class slice {
 public:
  /// Called once: before `write` returns, or later on the commit thread.
  using completion = std::function<void(result<etag>)>;

  explicit slice(hosted_range range) : range_(std::move(range)) {}

  /// Applies all the rows or none. They share one Timestamp.
  void write(write_request request, completion done);

  /// Whether to hold further writes back until `when_drained` calls.
  bool is_congested() const { return range_.home->commits().is_congested(*range_.tenure); }

  /// Calls, on the commit thread, once all that is in flight now has ended.
  void when_drained(std::function<void()> notify);

 private:
  struct draft {
    effects changes;
    bool read_queued_rows = false;

    /// If the range is logged, what each change replaces.
    std::vector<std::optional<std::string>> replaced{};
  };

  void submit(draft prepared, std::uint64_t basis, completion done);
  error prepare(write_request& request, draft& out) const;
  error prepare_row(std::string_view partition_key, row_write& row, draft& out) const;
  std::optional<std::string> latest_record(std::string_view key, draft& out) const;

  hosted_range range_;
};

/// Why the write would be refused if its partition held nothing, if it would be.
error refusal_by_empty_partition(const write_request& request);

}  // namespace tablecast
