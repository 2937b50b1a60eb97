#pragma once

#include "import/csv_layout.hpp"
#include "import/quoting_profile.hpp"
#include "import/row_source.hpp"

namespace tablecast::cli {

/// The rows of a CSV or TSV file, with the types of Azure Storage Explorer's NAME@type columns.
class csv_source final : public row_source {
 public:
  csv_source(text_file& input, const import_rules& rules, note_handler note);

  bool next(source_row& row) override;
  std::string header_text() const override { return header_text_; }
  bool uses_semicolons() const override { return layout_.dialect.delimiter == ';'; }

 private:
  struct column {
    std::string heading;
    std::size_t place = 0;
    std::optional<std::size_t> type_place{};
    std::optional<value_type> first_type{};
  };

  /// Leaves the cells in the parser. False at the end.
  bool read_record(std::string& text, std::uint64_t& line);
  void set_header(std::vector<std::string> header);
  void check_ambiguous_quotes() const;
  error check_quotes(const source_row& row);
  error check_width();
  error check_for_footer();
  error take_cells(source_row& row);

  text_file& input_;
  const note_handler note_;
  const csv_layout layout_;
  csv_record_parser parser_{layout_.dialect};

  std::string header_text_;
  std::vector<std::string> header_;
  std::vector<column> columns_;
  bool is_exported_ = false;  // Whether it may have apostrophes that guard formulas.
  std::uint64_t rows_ = 0;
  std::size_t named_width_ = 0;             // The header's cells, without blank ones at its end.
  std::optional<quoting_profile> quoting_;  // Empty if the quoting is known.
  bool follows_gap_ = false;                // Whether a blank line came after the last row.
  bool has_sparse_rows_ = false;
};

}  // namespace tablecast::cli
