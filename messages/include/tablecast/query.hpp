#pragma once

#include <tablecast/entity.hpp>
#include <tablecast/limits.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tablecast {

struct query_options {
  /// The properties to return; empty means all. The keys and the ETag always come back.
  std::vector<std::string> select{};

  /// The most entities to return over all pages.
  std::optional<std::uint64_t> top{};

  /// In the reverse order: from the last key to the first, or the opposite of `order_by`.
  bool descending = false;

  /// The most entities in a page, from 1 to `limits::page_entities_max`.
  std::size_t page_size = limits::page_entities_max;

  /// Where to go on from: an earlier page's `continuation`.
  std::string continuation{};

  /// Reads this index, and returns the entities that it holds in its order. By default the store
  /// uses an index only where that changes nothing but the speed.
  std::string index{};

  /// Takes an index as it is, without waiting for it to catch up. Entities may then be missing, or
  /// come from its copies of earlier versions; each still matches the filter. On a reference table,
  /// it reads the node's copy.
  bool eventual = false;

  /// Sorts by these properties or paths, as an index does. "NAME desc" sorts from the highest.
  /// Entities that lack any of them come last. Those, and equal ones, are in the order of their
  /// keys, in the direction of the last property.
  /// An index whose key ends with them serves any number of matches. Otherwise all matches are
  /// read, and the query fails with `errc::index_required` if it would return more than
  /// `limits::sorted_entities_max` or `sorted_bytes_max`.
  std::vector<std::string> order_by{};
};

/// One snapshot of each partition that it touches. A page is bounded in entities, bytes and work,
/// so it can be short, or empty, and still continue.
template <class T = entity>
struct page {
  std::vector<T> entities;

  /// Empty on the last page. Otherwise letters and digits that stay valid for as long as the table
  /// exists, across restarts. It holds the next key, unencrypted.
  std::string continuation;
};

/// How a query reads a table. The numbers are sent over the network, so any new one comes last.
enum class access_kind : std::uint8_t {
  nothing,  ///< The key conditions contradict each other.
  point,
  row_range,
  partition,
  partition_range,
  table_scan,
  index,
};

struct query_plan {
  /// The dearest of the seeks.
  access_kind access = access_kind::nothing;

  /// Each stretch of keys that is read, in key order, described for people.
  std::vector<std::string> seeks;

  /// What each entity that is read must match.
  std::string filter;

  std::size_t ranges_read = 0;
  std::size_t ranges_total = 0;

  /// The index that is read instead of the seeks, if any. The ranges are then the index's.
  std::string index;

  /// Why each of the table's indexes is used or not, for people.
  std::vector<std::string> reasons;

  /// How `order_by` is served, for people.
  std::string order;
};

std::string_view to_string(access_kind access);

/// Several lines of text.
std::string to_string(const query_plan& plan);

}  // namespace tablecast
