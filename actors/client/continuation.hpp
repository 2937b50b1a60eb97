#pragma once

#include <tablecast/entity.hpp>

#include "key_layout.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

/// Where a query goes on. It names a key and no range, so it outlives any change of layout.
struct query_position {
  table_id table = 0;
  bool descending = false;
  entity_key boundary;         ///< As `seek_list` defines it.
  std::uint64_t returned = 0;  ///< So far, which counts towards `top`.

  std::string to_token() const;

  /// Throws `errc::invalid_continuation` unless the token came from such a query.
  static query_position from_token(std::string_view token, table_id table, bool descending);
};

}  // namespace tablecast
