#pragma once

#include "import/csv_parser.hpp"
#include "import/import_rules.hpp"

namespace tablecast::cli {

struct csv_layout {
  csv_dialect dialect;
  /// In a file without a header, this is the first row's line.
  std::uint64_t header_line = 1;
};

/// Works out from a file's start what the rules do not say. Throws, with the option that
/// decides it, if a row could be taken for the header or for a title.
csv_layout find_csv_layout(std::string_view start, char line_end, const import_rules& rules);

}  // namespace tablecast::cli
