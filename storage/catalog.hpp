#pragma once

#include "database.hpp"
#include "range.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace tablecast {

struct table_record {
  table_id id = 0;
  std::string name;

  /// False while the table is being created or dropped. Opening the store erases such a table.
  bool ready = false;
};

/// What the store holds, in a small database apart from any pool. Each change is synced before it
/// returns, and a failure is an exception.
class catalog {
 public:
  catalog(const std::filesystem::path& directory, const database_resources& resources,
          open_mode mode);

  std::vector<table_record> tables() const;

  /// Stores the table under an id that has never been used. Calls must not overlap.
  void add(table_record& table);

  void put(const table_record& table);
  void erase(const table_record& table);

 private:
  void write(const effects& changes);

  database data_;
};

}  // namespace tablecast
