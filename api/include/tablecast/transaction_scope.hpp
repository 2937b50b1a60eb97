#pragma once

#include <tablecast/deadline.hpp>
#include <tablecast/mapping.hpp>
#include <tablecast/result.hpp>
#include <tablecast/store_transaction.hpp>

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

class store;

/// One run of the function that `store::transact` was given. The function reads with `get`, and
/// puts its writes here with `add`. It is valid only during that run, and is not thread-safe.
class transaction_scope {
 public:
  /// As in `store_transaction`. Nothing is written until the function has returned.
  transaction_scope& add(std::string table, transaction operations) {
    whole_.add(std::move(table), std::move(operations));
    return *this;
  }
  transaction_scope& request_id(std::string id) {
    whole_.request_id(std::move(id));
    return *this;
  }

  /// As `table::get`, and the transaction then depends on the answer, even on `errc::not_found`. An
  /// entity that is read twice is the same both times, whatever has been added in between.
  template <class T = entity>
  result<T> get(std::string table, any_key partition_key, any_key row_key) {
    result<entity> found = read({std::move(table), std::move(partition_key), std::move(row_key)});
    if constexpr (std::same_as<T, entity>) {
      return found;
    } else {
      return found ? from_entity<T>(*found) : found.error();
    }
  }

 private:
  friend class store;

  transaction_scope(const store& source, deadline due) : store_(source), due_(std::move(due)) {}

  result<entity> read(table_key wanted);

  /// Whether every entity that it has read still has the same ETag.
  result<bool> is_current() const;

  const store& store_;
  const deadline due_;
  store_transaction whole_;
  std::vector<std::pair<table_key, result<entity>>> found_;
  error failure_;  // Of the first read that gave no answer.
};

}  // namespace tablecast
