#pragma once

#include <tablecast/tablecast.hpp>

#include "support/testing.hpp"

namespace tablecast::testing {

/// A fixture: a new store with the empty table "films".
struct open_store {
  scratch_directory directory;
  store db = store::open(directory.path()).value();
  table films = db.create_table("films").value();

  // A callback may hold the last handle for a moment, and the directory must outlive the store.
  ~open_store() { db.close(); }

  void reopen(const options& settings = {}) {
    db.close();
    db = store::open(directory.path(), settings).value();
    films = db.open_table("films").value();
  }
};

}  // namespace tablecast::testing
