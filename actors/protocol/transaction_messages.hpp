#pragma once

// The messages of the transaction actor. Those without `traits` come only from its own node.

#include "protocol/message.hpp"
#include "rows/slice_request.hpp"

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

class write_job;

// For the node that decides a transaction, which is the one that has its first partition.

/// The reply has an ETag for each operation.
struct run_transaction {
  using reply = std::vector<etag>;
  transaction_request request;
  time_point due;

  /// Asked just before each attempt commits. An error ends the transaction with nothing written.
  std::function<error()> refusal_to_commit;
};

/// From a partition actor, for a user's write that has met a lock or must claim a unique key. It
/// goes on as a transaction, and answers its own caller.
struct divert_write {
  using reply = void;
  shard_ref shard;
  std::shared_ptr<write_job> job;
  key_locks::handle turn;  ///< Among such writes to its partition.
};

enum class transaction_state : std::uint8_t { under_way, committed, aborted };

/// From a node whose intent has been waiting for too long. `aborted` means that the transaction
/// will never commit, or else that it has no intents left.
struct get_transaction_state {
  using reply = transaction_state;
  static constexpr message_traits traits{"transaction.state", need::definitions,
                                         std::chrono::seconds(2)};
  pool_id deciding_pool = 0;
  transaction_id transaction;

  void serialize(auto& archive) { archive(deciding_pool, transaction); }
};

// For any node that has a part.

/// What a transaction asks of one partition: writes to entities, or the swap of one claim.
struct transaction_part {
  position partition;
  slice_request request;
  std::vector<unique_change> unique_changes{};

  void serialize(auto& archive) { archive(partition, request, unique_changes); }
};

/// As a slice leaves it in a `transaction_step`.
struct part_outcome {
  error refusal{};
  etag version{};
  bool is_outdated = false;
  std::vector<unique_change> unique_changes{};
  std::optional<std::string> found{};

  void serialize(auto& archive) { archive(refusal, version, is_outdated, unique_changes, found); }
};

/// Locks the parts' rows, checks them, and stores an intent for each part that passes.
struct prepare_parts {
  using reply = std::vector<part_outcome>;
  static constexpr message_traits traits{"transaction.prepare"};
  transaction_id transaction;
  pool_id deciding_pool = 0;
  std::vector<transaction_part> parts;
  std::chrono::milliseconds wait{};  ///< For the locks, before it fails with `errc::timed_out`.

  static table_id subject() { return every_table; }
  void serialize(auto& archive) { archive(transaction, deciding_pool, parts, wait); }
};

/// Applies or discards an intent, if it is still there.
struct finish_part {
  using reply = void;
  static constexpr message_traits traits{"transaction.finish"};
  transaction_id transaction;
  position partition;
  bool is_committed = false;

  table_id subject() const { return partition.shard.table; }
  void serialize(auto& archive) { archive(transaction, partition, is_committed); }
};

/// Does now what is otherwise done within moments: finishes the transactions that a crash has left,
/// and erases the commit records that nothing needs.
struct resolve_transactions {
  using reply = void;
};

using transaction_messages = handles<run_transaction, divert_write, get_transaction_state,
                                     prepare_parts, finish_part, resolve_transactions>;

}  // namespace tablecast
