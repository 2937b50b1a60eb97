#pragma once

#include "formats/listing.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace tablecast::cli {

/// A report that is small enough to hold whole.
struct section {
  std::string name;
  std::vector<column> columns;

  /// Each has a value for every column.
  std::vector<std::vector<value>> lines{};
};

inline value figure(std::uint64_t count) { return static_cast<std::int64_t>(count); }

inline value unless_empty(const std::string& text) { return text.empty() ? value() : text; }

void print_section(const section& shown, listing_format format);

/// Under headings as a table; otherwise as one listing, whose rows name their section.
void print_sections(const std::vector<section>& sections, listing_format format);

}  // namespace tablecast::cli
