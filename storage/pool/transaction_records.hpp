#pragma once

// What a pool stores of transactions that span pools, and of their request ids. docs/format.md has
// the keys.

#include "pool/key_locks.hpp"
#include "pool/range.hpp"
#include "requests.hpp"
#include "rocks/database.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// One partition's part of a transaction that another pool decides. It has passed its checks, and
/// its rows stay locked until it is applied or discarded. It moves with its range.
struct intent {
  transaction_id transaction;
  pool_id deciding_pool = 0;
  position partition;
  datetime timestamp{};

  /// By their stored keys, as the transaction leaves them.
  std::vector<std::pair<std::string, std::optional<std::string>>> rows{};
  std::vector<std::string> checked_rows{};
  bool locks_partition = false;

  std::string key() const { return key_of(partition, transaction); }
  effects::change stored_form() const;
  lock_keys locks() const;

  static std::string key_of(const position& partition, const transaction_id& transaction);
  static key_interval keys_in(const region& partitions);
};

std::vector<intent> stored_intents(const database& data, const region& partitions);

/// Storing it commits a transaction. It is kept until all the intents have been applied, so an
/// intent that has none, and whose transaction has ended, is to be discarded.
struct commit_record {
  transaction_id transaction;
  std::vector<position> intents;

  effects::change stored_form() const;
  effects::change erasure() const;
};

std::vector<commit_record> stored_commit_records(const database& data);
bool has_commit_record(const database& data, const transaction_id& transaction);

/// Says when to erase the row that remembers a request id. The row moves with its range, and this
/// does not.
struct request_expiry {
  datetime time;
  std::string row;

  effects::change stored_form() const;
  effects::change erasure() const;
};

/// The first few whose time is from `from` up to, but not including, `until`.
std::vector<request_expiry> stored_request_expiries(const database& data, datetime from,
                                                    datetime until);

}  // namespace tablecast
