#pragma once

#include <tablecast/tablecast.hpp>

#include "support/store_under_test.hpp"
#include "support/testing.hpp"

#include <string>

namespace tablecast::testing {

/// A fixture: a new store with the pools "one" and "two", whose layout changes only by hand.
struct pooled_store {
  scratch_directory directory;
  options settings{.durability = durability::buffered,
                   .pools = {{"one"}, {"two"}},
                   .balancing = {.enabled = false}};
  store_under_test opener;
  store db = opener.open(directory.path(), settings);

  void reopen() { db = opener.open(directory.path(), settings); }

  /// Each range's start and pool, with a star if it is pinned.
  std::string layout_of(std::string_view table) const {
    std::string shown;
    for (const range_info& range : db.admin().ranges(table).value()) {
      shown += "[" + range.start + "|" + range.pool + (range.is_pinned ? "*)" : ")");
    }
    return shown;
  }
};

}  // namespace tablecast::testing
