#pragma once

#include <tablecast/tablecast.hpp>

#include "support/store_under_test.hpp"
#include "support/testing.hpp"

namespace tablecast::testing {

/// A fixture: a new store with the empty table "films".
struct open_store {
  scratch_directory directory;
  store_under_test opener;
  store db = opener.open(directory.path());
  table films = db.create_table("films").value();

  void reopen(const options& settings = {}) {
    db = opener.open(directory.path(), settings);
    films = db.open_table("films").value();
  }
};

}  // namespace tablecast::testing
