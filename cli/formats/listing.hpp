#pragma once

#include "formats/listing_format.hpp"
#include "formats/row.hpp"
#include "formats/terminal_text.hpp"

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace tablecast::cli {

struct column {
  std::string name;

  /// Whether the table format may cut a long value short.
  bool may_abbreviate = false;
};

/// Prints rows to standard output as they come, in bounded memory:
///
///     listing pools(format, {{"name"}, {"ranges"}});
///     pools.add({{"name", "main"}, {"ranges", 3}});
///     pools.finish();
class listing {
 public:
  /// JSON Lines has no header, and ignores `columns`.
  listing(listing_format format, std::vector<column> columns);

  /// A row may lack a column. Throws if it has a field that there is no column for.
  void add(const row& fields);

  void finish();

 private:
  using table_line = std::vector<terminal_text>;

  /// A value for each column, which is null where the row has none.
  std::vector<value> arrange(const row& fields) const;

  /// Waits for the first row or the end, so that a query which is refused prints nothing.
  void ensure_header();

  void add_table_line(const std::vector<value>& cells);
  void print_held_lines();

  listing_format format_;
  std::vector<column> columns_;
  std::map<std::string, std::size_t> column_index_;
  bool has_header_ = false;

  // The table format holds lines back to measure them. Its columns only ever widen.
  std::vector<table_line> held_lines_;
  std::size_t held_bytes_ = 0;
  std::vector<std::size_t> widths_;
};

}  // namespace tablecast::cli
