#pragma once

#include <string>
#include <vector>

namespace tablecast {

/// How a new table is laid out.
struct table_options {
  /// PartitionKeys at which a new range starts. Each range has an actor of its own.
  std::vector<std::string> split_points{};
};

}  // namespace tablecast
