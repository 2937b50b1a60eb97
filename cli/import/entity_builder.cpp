#include "import/entity_builder.hpp"

#include "formats/refusal.hpp"
#include "formats/row.hpp"
#include "formats/terminal_text.hpp"
#include "import/headings.hpp"

#include <tablecast/keys.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace tablecast::cli {
namespace {

/// Some tools write every number with a point, and 2015.0 belongs in the partition of 2015.
std::string to_key(const cell& held) {
  const std::size_t last = held.text.find_last_not_of('0');
  const bool is_whole =
      held.is == cell::kind::number && last != std::string::npos && held.text[last] == '.';
  return is_whole ? held.text.substr(0, last) : held.text;
}

}  // namespace

result<entity> entity_builder::build(std::vector<cell>& cells, std::uint64_t number) {
  const auto partition_key = rules_.partition ? result<std::string>(*rules_.partition)
                                              : read_key(cells, rules_.partition_column,
                                                         partition_key_name, partition_heading_);
  if (!partition_key) return partition_key.error();
  // Padded, so that the rows sort in the order of the file.
  const auto row_key = rules_.row_number
                           ? result<std::string>(fmt::format("{:010}", number))
                           : read_key(cells, rules_.row_column, row_key_name, row_heading_);
  if (!row_key) return row_key.error();

  entity built = rules_.escape ? entity(escape_key(*partition_key), escape_key(*row_key))
                               : entity(*partition_key, *row_key);
  for (cell& each : cells) {
    planned_column column = columns_.of(each.heading);
    if (column.is == planned_column::role::key && each.heading != partition_heading_ &&
        each.heading != row_heading_ &&
        to_key(each) != (each.heading == row_key_name ? *row_key : *partition_key)) {
      note_("the column " + each.heading + " gives way to the new key");
    }
    if (column.is != planned_column::role::property) continue;
    auto held = column.reading.read(each);
    if (!held)
      return refusal(fmt::format("in {}, {}", excerpt(each.heading), held.error().message()));
    if (!held->is_null()) built.properties.emplace(std::move(column.property), std::move(*held));
  }
  return built;
}

result<std::string> entity_builder::read_key(const std::vector<cell>& cells,
                                             const std::string& column, const char* key_name,
                                             std::string& spelling) const {
  auto found = std::ranges::find(cells, column, &cell::heading);
  if (found == cells.end() && !spelling.empty())
    found = std::ranges::find(cells, spelling, &cell::heading);
  if (found == cells.end()) {
    const auto is_alike = [&](const cell& each) { return are_alike(each.heading, column); };
    if (std::ranges::count_if(cells, is_alike) != 1) {
      std::vector<std::string> headings;
      for (const cell& each : cells) headings.push_back(each.heading);
      return refusal(fmt::format("there is no column {} for the {}; the row has {}",
                                 excerpt(column), key_name, list_of(headings)));
    }
    found = std::ranges::find_if(cells, is_alike);
    const std::string stored = columns_.of(found->heading).property;
    if (column != key_name && stored != column)
      note_(fmt::format("using the column {} for {}; filters must spell it {}",
                        excerpt(found->heading), excerpt(column), stored));
  }
  spelling = found->heading;
  if (found->is == cell::kind::null)
    return refusal(
        fmt::format("the column {} for the {} is null", excerpt(found->heading), key_name));
  return to_key(*found);
}

}  // namespace tablecast::cli
