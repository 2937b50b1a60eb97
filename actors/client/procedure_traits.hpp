#pragma once

#include <tablecast/network.hpp>

#include <cstdint>
#include <string_view>

namespace tablecast::detail {

enum class call_kind : std::uint8_t {
  write,
  short_read,
  long_read,  ///< It may scan, or wait.
  change,     ///< Of a definition or of the layout.
};

constexpr bool is_read(call_kind kind) {
  return kind == call_kind::short_read || kind == call_kind::long_read;
}

/// Whether the first argument names a table.
enum class scope : std::uint8_t { table, store };

/// Which node of a cluster carries a call out.
enum class venue : std::uint8_t {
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
  venue runs_on = venue::owner;
};

}  // namespace tablecast::detail
