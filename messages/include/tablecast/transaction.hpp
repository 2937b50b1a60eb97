#pragma once

#include <tablecast/entity.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tablecast {

/// The six writes. `table` says what each does. The numbers are part of the message format.
enum class write_kind : std::uint8_t {
  insert = 0,
  replace = 1,
  merge = 2,
  insert_or_replace = 3,
  insert_or_merge = 4,
  erase = 5,
};

/// An entity group transaction: up to 100 writes to different entities of one partition, under
/// 4 MiB in all. `table::commit` applies all of them or none.
class transaction {
 public:
  struct operation {
    write_kind kind;
    entity target;
  };

  transaction& add(write_kind kind, entity target) {
    operations_.push_back({kind, std::move(target)});
    return *this;
  }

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

  transaction& erase(std::string partition_key, std::string row_key, etag expected = {}) {
    entity target(std::move(partition_key), std::move(row_key));
    target.etag = expected;
    return erase(std::move(target));
  }

  const std::vector<operation>& operations() const { return operations_; }

 private:
  std::vector<operation> operations_;
};

}  // namespace tablecast
