#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/query.hpp>

#include "pool/key_layout.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace tablecast {

/// Where a query goes on. It names a key and no range, so it outlives any change of layout.
struct query_position {
  table_id table = 0;
  bool descending = false;

  /// The index or view in whose order the query reads, and whose key `boundary` then is.
  std::string index{};

  entity_key boundary{};       ///< As `seek_list` defines it.
  std::uint64_t returned = 0;  ///< So far, which counts towards `top`.

  /// The most entities that the next page may have.
  std::size_t wanted(const query_options& options) const;

  std::string to_token() const;

  /// An empty token is the start. Throws `errc::invalid_continuation` for one from another query.
  static query_position resume(std::string_view token, table_id table, bool descending,
                               std::string_view index = {});
};

/// Where a reader of the change feed goes on.
struct feed_position {
  table_id table = 0;
  datetime after;

  std::string to_token() const;
  static feed_position resume(std::string_view token, table_id table);
};

}  // namespace tablecast
