#pragma once

#include "partition/write_path.hpp"

#include <memory>
#include <span>
#include <stop_token>
#include <vector>

namespace tablecast {

/// Whether a part was refused for what its rows hold, and not because something failed.
inline bool is_verdict(const error& refusal) { return refusal.code() < errc::busy; }

/// A node's share of transactions, whoever decides them: it locks rows, and takes the parts to
/// their partition actors. For the transaction actor alone.
class participant {
 public:
  /// A part that its slice has staged or prepared, or has refused.
  struct checked_part {
    part_outcome outcome;
    std::shared_ptr<transaction_step> step;
  };

  /// What the parts of one attempt on this node have in common.
  struct terms {
    transaction_id transaction;
    pool_id deciding_pool = 0;
    bool is_store_transaction = true;

    // `lock` fills in these two.
    key_locks::handle lock{};
    std::vector<table_id> tables_locked_by_partition{};
  };

  participant(const node_context& context, write_path& writes, key_locks& locks,
              std::stop_token stopping)
      : context_(context), writes_(writes), locks_(locks), stopping_(std::move(stopping)) {}

  /// Locks all the parts' rows in one step. Fails with `errc::timed_out` at `until`.
  task<void> lock(terms* agreed, std::span<const transaction_part* const> parts, time_point until);

  /// Has the part's slice stage it, or else store its intent. Fails, with `errc::moved` for
  /// example, unless the slice gave a verdict.
  future<checked_part> check(const terms& agreed, transaction_part part, bool is_staged);

  future<prepare_parts::reply> prepare(prepare_parts asked);

  /// On this node.
  future<void> finish_here(finish_part asked);

  /// On whichever node has the partition, with one try. A table that is gone needs nothing.
  future<void> finish(finish_part asked);

  /// Applies a committed transaction's intents, and outlasts moves and failovers.
  task<void> apply_all(const commit_record* committed);

 private:
  future<void> finish_after_backup(finish_part asked);
  future<void> send_finish(const finish_part& asked);

  const node_context context_;
  write_path& writes_;
  key_locks& locks_;
  const std::stop_token stopping_;
};

}  // namespace tablecast
