#pragma once

#include "pool/change_log.hpp"
#include "pool/pool.hpp"
#include "rows/expiry.hpp"
#include "rows/local_indexes.hpp"

#include <memory>

namespace tablecast {

/// What a write to a range entails besides its own rows. The rules hold for a whole generation, so
/// a new generation is the barrier between the writes that follow new rules and those that do not.
struct write_rules {
  /// Null while nothing follows the range.
  std::shared_ptr<change_log> log{};

  std::vector<local_index> local_indexes{};

  /// Null while nothing can expire.
  std::shared_ptr<table_expiry> expiry{};

  /// A copy of the range needs the rows of indexes and views in the log. Other followers need only
  /// the entities, each of which may have thousands of such rows.
  bool logs_derived_rows = false;

  /// Those that are not local. A write that gains a key in one must claim it, in a transaction.
  std::vector<std::shared_ptr<const index_shape>> unique_indexes{};

  /// A transaction must then lock whole partitions, since any of their entities could take a key.
  bool has_unique_local_index() const {
    return std::ranges::any_of(
        local_indexes, [](const local_index& each) { return each.shape->definition().unique; });
  }
};

/// A range as one generation of one pool serves it.
struct hosted_range {
  range_descriptor descriptor;
  pool_ptr home;
  write_rules rules{};
  std::shared_ptr<tablecast::generation> generation = std::make_shared<tablecast::generation>();

  const range_span& span() const { return descriptor.span; }

  /// An estimate.
  std::uint64_t stored_bytes() const {
    return home->data().stored_bytes(column::rows, span().extent().keys());
  }
};

}  // namespace tablecast
