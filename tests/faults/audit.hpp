#pragma once

#include <tablecast/store.hpp>

#include <map>
#include <string>

namespace tablecast::testing {

/// Holds the shared table's indexes, view and feed to the table itself.
class audit {
 public:
  /// Creates the table with all of those. Without a feed, its change log gets trimmed.
  audit(const store& db, const table_options& layout, bool has_feed);

  /// Throws a `breach`, or a `tablecast::exception` if it should be called again.
  void run(const store& db);

 private:
  void follow_feed(const table& rows);
  void replay(const change& made);

  const bool has_feed_;
  std::string feed_token_;
  std::map<entity_key, entity> replayed_;
};

}  // namespace tablecast::testing
