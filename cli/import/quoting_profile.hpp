#pragma once

#include "import/csv_parser.hpp"

#include <cstdint>
#include <optional>

namespace tablecast::cli {

/// Finds out whether a file's quotes enclose cells. In a file that was written without quoting, a
/// cell that starts with a quote would swallow everything up to a cell that ends with one.
class quoting_profile {
 public:
  /// `width` is the number of cells in the header.
  quoting_profile(const csv_dialect& dialect, std::size_t width)
      : dialect_(dialect), width_(width) {}

  /// Takes a well-formed record, both as the file has it and as it reads with quoting.
  void add(std::string_view text, const std::vector<std::string>& cells, std::uint64_t line);

  /// The first record that reads as well without quoting, unless another record needs quoting.
  std::optional<std::uint64_t> ambiguous_line() const {
    return needs_quoting_ ? std::nullopt : ambiguous_line_;
  }

 private:
  bool has_only_whole_rows(std::string_view text) const;

  csv_dialect dialect_;
  std::size_t width_;
  bool needs_quoting_ = false;
  std::optional<std::uint64_t> ambiguous_line_;
};

}  // namespace tablecast::cli
