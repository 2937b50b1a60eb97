#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/query.hpp>

#include "pool/key_layout.hpp"
#include "requests.hpp"
#include "rows/table_record.hpp"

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

  /// A hash of the parts of that index's key, since another may have taken its name. 0 if unknown.
  std::uint32_t key_parts = 0;

  /// The most entities that the next page may have.
  std::size_t wanted(const query_options& options) const;

  std::string to_token() const;

  /// These throw `errc::invalid_continuation` for a token from another query.
  static query_position parse(std::string_view token, table_id table);
  void check_order(bool is_descending, std::string_view index_name) const;

  /// Both of those. An empty token is the start, and no index is key order.
  static query_position resume(std::string_view token, table_id table, bool descending,
                               const index_record* index = nullptr);
};

/// Where a reader of the change feed goes on.
struct feed_position {
  table_id table = 0;
  feed_place place;
  std::uint32_t consumer = 0;  ///< That it was read for, if any.

  // For a consumer: where the read began, and a number that no other read has.
  feed_place read_from{};
  std::uint64_t read_id = 0;

  consumer_advance to_advance() const { return {consumer, {place, read_id}, read_from}; }

  std::string to_token() const;
  /// For a token of any table.
  static feed_position parse(std::string_view token);
  static feed_position resume(std::string_view token, table_id table);
};

}  // namespace tablecast
