#pragma once

#include "import/column_profile.hpp"
#include "import/exported_keys.hpp"
#include "import/row_source.hpp"

#include <unordered_map>

namespace tablecast::cli {

struct planned_column {
  enum class role : std::uint8_t {
    property,
    key,       ///< It has a key's name, which no property can have.
    left_out,  ///< The Timestamp that a store gave it.
  };

  std::string property;
  role is = role::property;
  column_reading reading{};
};

/// What becomes of each of a file's columns. It takes a first pass over all the rows.
class column_plan {
 public:
  /// Calls `on_row` with each. Throws if the file does not fit the rules, or leaves a doubt.
  column_plan(row_source& source, const import_rules& rules, const note_handler& note,
              const std::function<void(const source_row&)>& on_row);

  /// For rows whose headings are their properties' names, and whose cells keep their own types.
  column_plan() = default;

  planned_column of(const std::string& heading) const;

  /// Those of a row's keys that a table gave it, and that are not to be made again.
  exported_keys kept_keys(const std::vector<cell>& cells) const { return keys_.kept_in(cells); }

  /// Each property whose type was inferred or given, with that, in the file's order.
  const std::vector<std::pair<std::string, value_type>>& types() const { return types_; }

 private:
  std::unordered_map<std::string, planned_column> columns_;
  std::vector<std::pair<std::string, value_type>> types_;
  exported_key_profile keys_;
};

}  // namespace tablecast::cli
