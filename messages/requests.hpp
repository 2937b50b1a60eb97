#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/query.hpp>
#include <tablecast/transaction.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace tablecast {

struct row_write {
  write_kind kind = write_kind::insert;
  std::string row_key;
  etag expected;       ///< `any()` unless the kind takes a condition.
  std::string record;  ///< Encoded but not yet stamped. Empty for an erase.
};

/// Lets a replicated pool tell a write that is sent again. A client has one write at a time in each
/// of its slots, so the pool need only remember the last of each.
struct write_id {
  /// A client sends no repeat later than this after the first try.
  static constexpr std::chrono::seconds repeated_within{30};

  std::uint64_t client = 0;
  std::uint32_t slot = 0;
  std::uint64_t number = 0;  ///< Rises with each write of the client.
  /// No other pool may make the write, since only this one would know of an earlier try.
  std::uint32_t pool = 0;
  bool is_repeat = false;  ///< Whether an earlier try may have been made.

  void serialize(auto& archive) { archive(client, slot, number, pool, is_repeat); }
};

/// One write or one transaction, validated and encoded on the caller's thread.
struct write_request {
  std::string partition_key;
  std::vector<row_write> rows;
  bool is_transaction = false;  ///< Whether an error gives the index of its row.
  std::optional<write_id> id{};

  static result<write_request> of(write_kind kind, const entity& target);
  static result<write_request> of_transaction(const transaction& group);

  /// `failure` as the caller should see it, given that the row at `index` caused it.
  error blame(std::size_t index, const error& failure) const;
};

struct query_request {
  filter where;
  query_options options;

  error check() const;
};

/// Names what the store keeps for a loop between its pages.
struct cursor_id {
  std::uint64_t number = 0;  ///< 0 before the first page, and if that was the only one.
  std::string node{};        ///< Empty outside a cluster.
};

template <class T>
struct loop_page {
  page<T> found;
  cursor_id cursor{};
  std::chrono::milliseconds timeout{};  ///< How long the cursor is kept while it is not used.
};

error check_page_size(std::size_t page_size);
error check_select(const std::vector<std::string>& select);

}  // namespace tablecast
