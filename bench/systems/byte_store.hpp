#pragma once

#include <tablecast/options.hpp>

#include "subject.hpp"

#include <string_view>
#include <vector>

namespace tablecast::bench {

/// An entity as tablecast hands it to RocksDB.
struct raw_row {
  std::string key;
  std::string value;
};

inline const std::size_t memory_budget = options().memory_budget;

/// A peer, which stores bytes under ordered keys. This class gives it entities: it encodes them off
/// the clock, and finds a property where it lies, without building an entity.
class byte_store : public subject {
 public:
  call insert(std::span<const entity> batch) final;
  std::size_t batch_max() const final { return 5000; }
  call read(const entity& stored) final;
  call read_whole(const entity& stored) final;
  call update(const entity& stored, std::string text) final;
  call scan(const entity& first, std::size_t count) final;
  call find_below(std::string bound, std::size_t matches) final;
  std::size_t count() final;

  /// Moves 1 of `balance_property`, in a transaction. Only a peer that has `change_rows` can.
  call transfer(const entity& payer, const entity& payee);
  std::int64_t total_balance();

 protected:
  using reader = std::function<void(std::string_view value)>;

  /// Returns false to end the scan.
  using visitor = std::function<bool(std::string_view value)>;

  /// Throws if a key is there.
  virtual void insert_rows(std::span<const raw_row> rows) = 0;

  /// Throws if the key is not there.
  virtual void get_row(std::string_view key, const reader& use) = 0;

  virtual void replace_row(const raw_row& row) = 0;
  virtual void scan_rows(std::string_view low, std::string_view high, const visitor& visit) = 0;

  /// Given a row's place among the keys and its value, returns its new value.
  using row_change = std::function<std::string(std::size_t, std::string_view)>;

  /// Reads and replaces the rows, whose keys are in order, in one serializable transaction.
  virtual void change_rows(std::span<const std::string> /*keys*/, const row_change& /*change*/) {
    throw std::logic_error("the system has no transactions");
  }
};

}  // namespace tablecast::bench
