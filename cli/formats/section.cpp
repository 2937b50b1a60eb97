#include "formats/section.hpp"

#include "console.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tablecast::cli {
namespace {

void add_lines(listing& out, const section& shown, const row& leading = {}) {
  for (const std::vector<value>& line : shown.lines) {
    row fields = leading;
    for (std::size_t i = 0; i < line.size(); ++i) {
      fields.push_back({.name = shown.columns[i].name, .value = line[i], .keeps_type = false});
    }
    out.add(fields);
  }
}

void print_under_headings(const std::vector<section>& sections) {
  for (const section& each : sections) {
    print(fmt::format("{}{}:{}\n", &each == &sections.front() ? "" : "\n", each.name,
                      each.lines.empty() ? " none" : ""));
    if (!each.lines.empty()) print_section(each, listing_format::table);
  }
}

/// CSV has one header, so it gets the columns of every section.
void print_as_one_listing(const std::vector<section>& sections, listing_format format) {
  std::vector<column> columns{{"section"}};
  for (const section& each : sections) {
    for (const column& wanted : each.columns) {
      if (std::ranges::count(columns, wanted.name, &column::name) == 0) columns.push_back(wanted);
    }
  }
  listing out(format, columns);
  for (const section& each : sections) add_lines(out, each, {{"section", each.name}});
  out.finish();
}

}  // namespace

void print_section(const section& shown, listing_format format) {
  listing out(format, shown.columns);
  add_lines(out, shown);
  out.finish();
}

void print_sections(const std::vector<section>& sections, listing_format format) {
  if (format == listing_format::table) {
    print_under_headings(sections);
  } else {
    print_as_one_listing(sections, format);
  }
}

}  // namespace tablecast::cli
