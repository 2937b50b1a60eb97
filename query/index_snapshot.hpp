#pragma once

#include "index_choice.hpp"
#include "known_places.hpp"
#include "unapplied_log.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>

namespace tablecast {

/// An entity's place in a query's order: its key in the index if the query names that, and
/// otherwise an encoding of its own keys.
using sort_key = std::string;

sort_key sort_key_of(const entity_key& key);

/// Empty if the query does not return the entity. One with several rows in the index stands at the
/// first of them that the query reads.
std::optional<sort_key> place_in_query(const query_request& request, const index_choice& chosen,
                                       const entity_key& key, const record& body);

/// With snapshots of an index's ranges and of its table's, this gives a query's answer as of the
/// table's snapshots, over any number of pages.
struct index_snapshot {
  index_choice chosen;
  expiry_cutoff expiry;

  /// The entities for which the index's snapshots may differ from the table's.
  std::set<entity_key> changed{};

  /// Where those of them stand that the query returns.
  std::map<sort_key, entity_key> places{};

  /// What its pages have learnt so far.
  std::shared_ptr<known_places> known = std::make_shared<known_places>();
};

/// Takes the snapshots, into the one that `table` reads within. `unapplied` is null if the query is
/// eventual or the index is local. Failures are exceptions.
index_snapshot take_index_snapshot(const table_reader& table, const query_request& request,
                                   const index_choice& chosen, const unapplied_log* unapplied);

}  // namespace tablecast
