#pragma once

#include <optional>
#include <string>

namespace tablecast::cli {

/// Where a row's keys come from.
struct key_rules {
  std::string partition_column = "PartitionKey";
  std::string row_column = "RowKey";

  /// These two take the place of the columns.
  std::optional<std::string> partition;
  bool row_number = false;

  /// Whether both keys go through `escape_key`, unless they were exported from a table.
  bool escape = false;
};

}  // namespace tablecast::cli
