#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/filter.hpp>
#include <tablecast/query.hpp>
#include <tablecast/store_transaction.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace tablecast {

inline bool is_check(write_kind kind) { return kind >= write_kind::check; }

inline bool is_patch(write_kind kind) {
  return kind == write_kind::update || kind == write_kind::insert_or_update;
}

/// The memory that they take.
std::size_t bytes_of(const std::vector<patch::step>& steps);

struct row_write {
  write_kind kind = write_kind::insert;
  std::string row_key;
  etag expected;       ///< `any()` unless the kind takes a condition.
  std::string record;  ///< Encoded but not yet stamped. Empty unless the kind brings an entity.
  std::vector<patch::step> steps{};
  std::optional<filter> condition{};

  /// The size of what it brings.
  std::size_t bytes() const { return record.size() + bytes_of(steps); }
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

/// A place in a table's feed. The writes at one position of the log can make several groups.
struct feed_place {
  datetime after{};
  std::uint32_t groups_passed = 0;  ///< Of the position that follows `after`.

  auto operator<=>(const feed_place&) const = default;
  void serialize(auto& archive) { archive(after, groups_passed); }
};

/// Where a consumer stands. Positions are ordered by their places alone.
struct consumer_position : feed_place {
  std::uint64_t read_id = 0;  ///< Of the read whose token brought it here.

  void serialize(auto& archive) { archive(after, groups_passed, read_id); }
};

/// What a token that was read for a consumer asks for.
struct consumer_advance {
  std::uint32_t consumer = 0;
  consumer_position to{};
  feed_place read_from{};  ///< Where that read began.

  /// Whether work on that read's changes could repeat what has been committed. An earlier try, from
  /// a shorter page, may have landed since the read.
  bool repeats(const consumer_position& reached) const {
    return to <= reached || (reached > read_from && reached.read_id != to.read_id);
  }
};

/// What a transaction leaves, as one encoded record for each of its rows that has an entity.
struct returned_rows {
  std::vector<entity_key> keys;
  std::vector<std::optional<std::string>> records{};

  std::vector<std::optional<entity>> to_entities() const;
};

/// One write or one transaction, validated and encoded on the caller's thread.
struct write_request {
  std::string partition_key;
  std::vector<row_write> rows;
  bool is_transaction = false;  ///< Whether an error gives the index of its row.
  std::optional<write_id> id{};

  /// If it is not null, the partition fills it in before the write ends with success.
  std::shared_ptr<returned_rows> returned{};

  std::optional<std::string> consumer_token{};
  std::optional<consumer_advance> advance{};  ///< The write path takes it from the token.

  static result<write_request> of(write_kind kind, const entity& target);
  static result<write_request> of_transaction(const transaction& group);

  /// These two have `returned`.
  static result<write_request> returning_entities(const transaction& group);
  static result<write_request> of_patch(const entity_key& key, const patch& changes);

  /// The size of its keys and of what its rows bring.
  std::size_t bytes() const;

  /// `failure` as the caller should see it, given that the row at `index` caused it.
  error blame(std::size_t index, const error& failure) const;
};

/// Names one attempt at a transaction across partitions. The default one stands for none.
struct transaction_id {
  std::uint64_t origin = 0;  ///< A random number for one run of one node.
  std::uint64_t number = 0;

  explicit operator bool() const { return number != 0; }
  auto operator<=>(const transaction_id&) const = default;
  void serialize(auto& archive) { archive(origin, number); }
};

/// The numbers are part of the message format.
enum class request_id_kind : std::uint8_t {
  given = 0,
  automatic = 1,  ///< It only lets a client's router send the call again.

  /// A repeat of `transact` reads what the first try wrote, and so may write other values.
  given_in_function = 2,
};

/// A `store_transaction`, validated, encoded and divided by partition on the caller's thread.
struct transaction_request {
  struct part {
    std::string table;
    write_request writes;

    /// The operation that each row comes from. The rows that check reads come first, and have none.
    std::vector<std::optional<std::size_t>> operations{};

    /// For a refusal whose `operation` is one of the rows, or else that concerns them all.
    error blame(const error& refusal) const;

    /// Gives `version` to each operation that leaves an entity.
    void record_results(etag version, std::vector<etag>& results) const;
  };

  std::vector<part> parts;  ///< The first has the first operation.
  std::size_t operations = 0;
  std::optional<std::string> request_id{};
  request_id_kind id_kind = request_id_kind::given;

  static result<transaction_request> of(const store_transaction& whole);
  std::size_t bytes() const;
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
