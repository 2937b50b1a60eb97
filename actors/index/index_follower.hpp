#pragma once

#include "index/follower.hpp"
#include "index/unique_keys.hpp"
#include "reads/surveys.hpp"
#include "rows/index_rows.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

namespace tablecast {

/// Turns the next stretch of the change log, and of the backfill, into one batch of an index's
/// rows, and has their ranges write it.
///
/// One batch is under way at a time, and each row ends as the last change to it says. So any part
/// of the log can be applied again, and the backfill may be ahead of the log or behind it.
class index_follower final : public follower {
 public:
  /// `term` is the supervisor's.
  index_follower(const node_context& context, data_source& source, cluster_surveys& surveys,
                 std::uint64_t term, table_id table, std::shared_ptr<live_index> index);

  future<bool> step(std::stop_token stop) override;
  std::optional<datetime> position() const override;
  void note_outcome(const error& outcome) override;
  future<void> checkpoint() override;

 private:
  struct batch {
    index_progress reached;
    std::uint64_t applied_bytes = 0;
    internal_write work{};
    std::size_t row_bytes = 0;  ///< The memory that its rows take.

    /// The keys that are done of the entry after `reached`, if that is too large for one batch.
    std::set<std::string, std::less<>> done_in_part{};

    // If the index has claims: the keys that the backfill has met, and those that were given up.
    std::vector<unique_key> to_claim{};
    std::vector<unique_key> to_release{};
  };

  // These block.
  std::optional<batch> prepare(const std::stop_token& stop);
  void read_log(batch& next, derived_changes& changes) const;
  void backfill(batch& next, derived_changes& changes);
  void backfill_locally(batch& next) const;

  /// Adds those that the entity has in one record, and not in the other.
  void add_unique_keys(std::vector<unique_key>& keys, const entity_key& key,
                       std::string_view stored, std::optional<std::string_view> except_in) const;

  future<void> mark_stale_if_stuck();

  const node_context context_;
  data_source& source_;
  cluster_surveys& surveys_;
  const std::uint64_t term_;
  const table_id table_;
  const std::shared_ptr<live_index> index_;
  std::uint64_t applied_bytes_;
  std::set<std::string, std::less<>> done_in_part_;
  std::optional<datetime> backfill_saw_;  // The backfill has seen no later write.
};

}  // namespace tablecast
