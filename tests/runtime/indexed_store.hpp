#pragma once

#include "rig.hpp"

namespace tablecast::testing {

/// The table is on the pool "facts", and its index and view on "indexes".
struct indexed_store : rig {
  indexed_store() {
    settings.pools = {{"facts"}, {"indexes"}};
    settings.balancing.enabled = false;
    settings.upkeep.interval = std::chrono::milliseconds(10);
  }

  table create() {
    db = open();
    table rows = db->create_table("rows", {.pool = "facts"}).value();
    rows.create_index("colour", {.on = {"colour"}}).value();
    db->admin().move("rows.colour", "", "indexes").value();
    return rows;
  }

  /// Index rows are not synced as they are written, so it takes another write to jam their pool.
  void jam_indexes() {
    const table other = db->ensure_table("other", {.pool = "indexes"}).value();
    disk.hold_syncs("indexes");
    std::ignore = other.async().insert_or_replace({"p", "r"});
    BOOST_REQUIRE(eventually([&] { return disk.is_holding_a_sync(); }));
  }

  static entity coloured(int id, const char* colour) {
    entity row = sized_entity(std::to_string(id % 7), std::to_string(id), 200);
    row["colour"] = colour;
    row["n"] = id;
    return row;
  }

  static index_info info(const table& rows) { return rows.list_indexes()->at(0); }

  std::optional<store> db;
  const filter red = prop("colour") == "red";
};

}  // namespace tablecast::testing
