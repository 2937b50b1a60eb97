// All that the user can say about how a file is read.
#pragma once

#include "formats/file_format.hpp"
#include "import/key_rules.hpp"

#include <tablecast/value.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tablecast::cli {

enum class decimal_mark : std::uint8_t { point, comma };
enum class date_order : std::uint8_t { day_first, month_first };
enum class quoting_style : std::uint8_t { standard, none };
enum class import_mode : std::uint8_t { insert, replace, merge };

struct type_rules {
  bool infers = true;
  std::map<std::string, value_type> forced;  ///< By heading.
  std::optional<decimal_mark> mark;
  std::optional<date_order> order;
};

/// What is empty is found from the file.
struct import_rules {
  std::optional<file_format> format;
  std::string encoding;
  std::optional<char> delimiter;
  std::optional<quoting_style> quoting;
  std::optional<std::uint64_t> header_line;
  std::vector<std::string> columns;  ///< The headings of a file that has no header.
  key_rules keys;
  type_rules types;
};

}  // namespace tablecast::cli
