#pragma once

#include <tablecast/network.hpp>

#include "call_meter.hpp"

#include <cstdint>
#include <string_view>

namespace tablecast::detail {

/// Whether the first argument names a table.
enum class scope : std::uint8_t { table, store };

/// Which node of a cluster carries a call out.
enum class call_target : std::uint8_t {
  owner,   ///< The one with the partition that the call names, or any if it names none.
  holder,  ///< The one that does not answer `errc::moved`, which is found by asking each.
  supervisor,
  supervisor_if_up,  ///< The others know almost as much.
};

struct procedure_traits {
  std::string_view name;
  call_kind kind;
  privilege needs;
  scope concerns = scope::table;
  call_target runs_on = call_target::owner;

  /// It reads one row, which is quicker than waking a thread if that row is in memory.
  bool is_point_read = false;
};

}  // namespace tablecast::detail
