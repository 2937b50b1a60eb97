#pragma once

#include <tablecast/result.hpp>

#include <cstdint>
#include <map>
#include <span>

namespace tablecast::testing {

/// One transaction, or one plain call, on cells whose writes all have different values. Each cell
/// starts with the value 0, and whoever writes a cell has read it.
struct recorded_transaction {
  using values = std::map<std::size_t, std::int32_t>;  ///< By cell.

  values read{};
  values written{};
  std::uint64_t began = 0;  ///< By one counter, for all threads.
  std::uint64_t ended = 0;
  errc outcome = errc::ok;
};

/// Throws a `breach` unless the transactions that committed can be put in one order, which agrees
/// with what each has read and with their times. One whose outcome is unknown counts if it was
/// seen.
///
/// There is no search. A write's read tells which write it follows, so the dependencies are known,
/// and they must have no cycle.
void demand_serializable(std::span<const recorded_transaction> history);

}  // namespace tablecast::testing
