#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/patch.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// What an operation of a transaction does. `table` explains the first six. The numbers are part of
/// the message format.
enum class write_kind : std::uint8_t {
  insert = 0,
  replace = 1,
  merge = 2,
  insert_or_replace = 3,
  insert_or_merge = 4,
  erase = 5,
  update = 6,            ///< By a `patch`.
  insert_or_update = 7,  ///< By one that has `create_if_absent`.
  check = 8,
  check_absent = 9,
};

/// An entity group transaction: up to 100 operations on different entities of one partition, under
/// 4 MiB in all. `table::commit` applies all of them or none.
class transaction {
 public:
  struct operation {
    write_kind kind;
    entity target;
    std::vector<patch::step> steps{};
    std::optional<filter> condition{};
  };

  transaction& add(operation next) {
    operations_.push_back(std::move(next));
    return *this;
  }
  transaction& add(write_kind kind, entity target) { return add({kind, std::move(target)}); }

  transaction& insert(entity target) { return add(write_kind::insert, std::move(target)); }
  transaction& replace(entity target) { return add(write_kind::replace, std::move(target)); }
  transaction& merge(entity target) { return add(write_kind::merge, std::move(target)); }
  transaction& erase(entity target) { return add(write_kind::erase, std::move(target)); }

  transaction& insert_or_replace(entity target) {
    return add(write_kind::insert_or_replace, std::move(target));
  }

  transaction& insert_or_merge(entity target) {
    return add(write_kind::insert_or_merge, std::move(target));
  }

  transaction& erase(any_key partition_key, any_key row_key, etag expected = {}) {
    return erase(keys_only(std::move(partition_key), std::move(row_key), expected));
  }

  transaction& update(any_key partition_key, any_key row_key, const patch& changes) {
    return add({changes.creates() ? write_kind::insert_or_update : write_kind::update,
                keys_only(std::move(partition_key), std::move(row_key)), changes.steps(),
                changes.condition()});
  }

  /// The transaction fails with `errc::condition_failed` unless the entity of the last operation
  /// matches before it. `patch::create_if_absent` says what an absent entity matches.
  transaction& only_if(const filter& condition) {
    if (operations_.empty()) throw std::logic_error("only_if must follow an operation");
    std::optional<filter>& held = operations_.back().condition;
    held = held ? *held && condition : condition;
    return *this;
  }

  /// A condition on an entity that the transaction does not write. It must exist and match, or
  /// still have this ETag.
  transaction& check(any_key partition_key, any_key row_key, const filter& condition) {
    return check(std::move(partition_key), std::move(row_key)).only_if(condition);
  }
  transaction& check(any_key partition_key, any_key row_key, etag expected = {}) {
    return add(write_kind::check,
               keys_only(std::move(partition_key), std::move(row_key), expected));
  }

  /// The transaction fails with `errc::already_exists` if the entity exists.
  transaction& check_absent(any_key partition_key, any_key row_key) {
    return add(write_kind::check_absent, keys_only(std::move(partition_key), std::move(row_key)));
  }

  /// Moves a feed's consumer on, to a token that was read for it. The transaction may be on any
  /// table, and need have no operation. If it has, it fails with `errc::condition_failed` when it
  /// repeats an earlier one. Wait for each such commit of a consumer before you start the next.
  transaction& advance(std::string token) {
    consumer_token_ = std::move(token);
    return *this;
  }

  const std::vector<operation>& operations() const { return operations_; }
  const std::optional<std::string>& consumer_token() const { return consumer_token_; }

 private:
  static entity keys_only(any_key partition_key, any_key row_key, etag expected = {}) {
    entity target(std::move(partition_key).text(), std::move(row_key).text());
    target.etag = expected;
    return target;
  }

  std::vector<operation> operations_;
  std::optional<std::string> consumer_token_;
};

}  // namespace tablecast
