#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tablecast {

/// Why a call failed. Every code but `outcome_unknown` means that the call changed nothing.
/// The numbers are part of the message format.
enum class errc : std::uint8_t {
  ok = 0,

  // The store is not in the state that the call asked for.
  not_found = 1,
  already_exists = 2,
  etag_mismatch = 3,
  table_not_found = 4,
  table_exists = 5,
  type_mismatch = 6,  ///< A stored value does not fit the C++ type that was asked for.
  limit_reached = 7,  ///< There are as many shards, pools or the like as there can be.
  in_use = 8,         ///< Something else depends on what the call would change.
  unique_violation = 9,
  index_not_found = 10,   ///< Or view.
  changes_expired = 11,   ///< The change feed no longer has all that followed the token.
  snapshot_expired = 12,  ///< A loop stood still for too long, or its server has restarted.
  condition_failed = 13,  ///< The entity does not match the filter that the write depends on.
  overflow = 14,          ///< The property cannot hold the result of an increment.
  index_required = 15,    ///< A query has too many matches to sort them without an index.
  conflict = 16,          ///< An entity that a transaction has read has changed since.

  // The request is wrong, and would be refused again.
  invalid_argument = 20,
  invalid_table_name = 21,
  invalid_key = 22,
  key_too_long = 23,
  invalid_property_name = 24,
  property_name_too_long = 25,
  invalid_value = 26,
  value_too_large = 27,
  too_many_properties = 28,
  entity_too_large = 29,
  too_many_operations = 30,
  transaction_too_large = 31,
  duplicate_entity = 32,
  mixed_partitions = 33,
  invalid_filter = 34,
  invalid_continuation = 35,
  forbidden = 36,  ///< The listener does not allow the call, or the store is open read-only.

  // The request was not carried out, and may be sent again.
  busy = 60,         ///< Writes are arriving faster than the disk takes them.
  timed_out = 61,    ///< The deadline passed first.
  unavailable = 62,  ///< A range's actor, an index or the server is out of reach for now.
  moved = 63,        ///< Another node of the cluster has the range. Callers never see it.
  disk_full = 64,    ///< A disk has no room for more. Reads, deletes and drops still work.
  cancelled = 65,    ///< A stop was requested first.

  /// The write may or may not have happened, or may still. Read the entity to find out.
  outcome_unknown = 80,

  // The store cannot be used as it is.
  closed = 100,  ///< Or opened by the process that this one was forked from.
  store_not_found = 101,
  locked = 102,  ///< Another process, or another `store` in this one, holds the directory.
  incompatible_format = 103,
  corruption = 104,
  io_error = 105,
};

/// The enumerator's name, such as "etag_mismatch".
std::string_view to_string(errc code);

/// A code and a message that names the cause. Converts to true unless the code is `errc::ok`.
class [[nodiscard]] error {
 public:
  error() = default;
  error(errc code, std::string message, std::optional<std::size_t> operation = std::nullopt)
      : code_(code), message_(std::move(message)), operation_(operation) {}

  errc code() const { return code_; }
  const std::string& message() const { return message_; }

  /// The zero-based index of the operation that made a transaction fail, if one did.
  std::optional<std::size_t> operation() const { return operation_; }

  explicit operator bool() const { return code_ != errc::ok; }
  bool operator==(errc code) const { return code_ == code; }

 private:
  errc code_ = errc::ok;
  std::string message_;
  std::optional<std::size_t> operation_;
};

/// The code, the operation if there is one, and the message.
std::string to_string(const error& failure);

std::ostream& operator<<(std::ostream& out, errc code);
std::ostream& operator<<(std::ostream& out, const error& failure);

/// Thrown where an error cannot be returned: by `result::value()`, by `value::as()`, and by a
/// loop over a query.
class exception : public std::runtime_error {
 public:
  explicit exception(tablecast::error failure)
      : std::runtime_error(to_string(failure)), failure_(std::move(failure)) {}
  exception(errc code, std::string message)
      : exception(tablecast::error(code, std::move(message))) {}

  const tablecast::error& error() const { return failure_; }

 private:
  tablecast::error failure_;
};

template <class T>
class result;

/// Success or an error. Converts to true on success.
template <>
class [[nodiscard]] result<void> {
 public:
  result() = default;
  result(tablecast::error failure) : failure_(std::move(failure)) {}

  explicit operator bool() const { return !failure_; }

  /// Safe to call on success too: its code is then `errc::ok`.
  const tablecast::error& error() const { return failure_; }

  /// Throws `tablecast::exception` on an error.
  void value() const {
    if (failure_) throw exception(failure_);
  }

 private:
  tablecast::error failure_;
};

/// A value or an error. Every way to reach the value throws `tablecast::exception` on an error.
template <class T>
class [[nodiscard]] result : public result<void> {
 public:
  result(T value) : value_(std::move(value)) {}

  /// `failure` must not be `errc::ok`.
  result(tablecast::error failure) : result<void>(std::move(failure)) {}

  T& value() & { return checked(*this); }
  const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  static auto& checked(auto& self) {
    if (!self.value_) throw exception(self.error());
    return *self.value_;
  }

  std::optional<T> value_;
};

namespace detail {

/// Runs `work`, and returns a `tablecast::exception` that it throws as an error.
template <class T, std::invocable Work>
result<T> capture(Work&& work) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      std::forward<Work>(work)();
      return {};
    } else {
      return std::forward<Work>(work)();
    }
  } catch (const exception& thrown) {
    return thrown.error();
  }
}

}  // namespace detail
}  // namespace tablecast
