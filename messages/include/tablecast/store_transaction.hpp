#pragma once

#include <tablecast/transaction.hpp>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// Names an entity among all of a store's tables.
struct table_key {
  table_key() = default;
  table_key(std::string table_name, any_key partition_key, any_key row_key)
      : table(std::move(table_name)),
        key{std::move(partition_key).text(), std::move(row_key).text()} {}

  std::string table;
  entity_key key;
};

/// Up to 100 operations on different entities of any partitions and tables, under 4 MiB in all.
/// `store::commit` applies all of them or none.
///
///     store_transaction()
///         .add("orders", transaction().insert(order))
///         .add("stock", transaction().update("tea", "", take_one))
class store_transaction {
 public:
  struct table_operations {
    std::string table;
    transaction operations;
  };

  struct read {
    table_key entity;
    std::optional<etag> found;  ///< Empty if there was no such entity.
  };

  /// The operations may be in any of the table's partitions, and may not `advance` a consumer. They
  /// are numbered from 0, through all the calls of `add`.
  store_transaction& add(std::string table, transaction operations) {
    tables_.push_back({std::move(table), std::move(operations)});
    return *this;
  }

  /// The transaction fails with `errc::conflict` unless the entity is still as it was read. That
  /// counts as no operation, so the transaction may also write the entity. It may have 1,000 such
  /// conditions.
  store_transaction& if_unchanged(table_key entity, std::optional<etag> found) {
    reads_.push_back({std::move(entity), found});
    return *this;
  }

  /// Makes it safe to send the transaction again. For 24 hours after it has been committed, a
  /// repeat changes nothing and returns the first result. The id is up to 255 bytes, and is kept
  /// with the partition of the first operation. Another transaction with the same id and first
  /// partition is refused with `errc::invalid_argument`.
  store_transaction& request_id(std::string id) {
    request_id_ = std::move(id);
    return *this;
  }

  const std::vector<table_operations>& tables() const { return tables_; }
  const std::vector<read>& reads() const { return reads_; }
  const std::optional<std::string>& request_id() const { return request_id_; }

 private:
  std::vector<table_operations> tables_;
  std::vector<read> reads_;
  std::optional<std::string> request_id_;
};

}  // namespace tablecast
