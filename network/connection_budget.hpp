#pragma once

#include <cstddef>
#include <optional>
#include <utility>

namespace tablecast {

/// How many accepted connections the process may have, over all its servers: 3/8 of its soft limit
/// of open files. Half of that limit is for the store's files.
std::size_t connection_budget();

/// One connection's share of that budget, which it holds until it is destroyed. Thread-safe.
class connection_permit {
 public:
  /// Empty if the budget is spent.
  static std::optional<connection_permit> take();

  connection_permit(connection_permit&& other) noexcept
      : is_held_(std::exchange(other.is_held_, false)) {}
  ~connection_permit();

 private:
  connection_permit() = default;

  bool is_held_ = true;
};

}  // namespace tablecast
