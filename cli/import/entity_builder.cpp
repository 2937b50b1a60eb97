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
  auto built = make_keys(cells, number);
  if (!built) return built;
  for (cell& each : cells) {
    planned_column column = columns_.of(each.heading);
    if (column.is == planned_column::role::key && each.heading != partition_heading_ &&
        each.heading != row_heading_ &&
        to_key(each) != (each.heading == row_key_name ? built->row_key : built->partition_key)) {
      note_("the column " + each.heading + " gives way to the new key");
    }
    if (column.is != planned_column::role::property) continue;
    auto held = column.reading.read(each);
    if (!held)
      return refusal(fmt::format("in {}, {}", excerpt(each.heading), held.error().message()));
    if (!held->is_null()) built->properties.emplace(std::move(column.property), std::move(*held));
  }
  return built;
}

result<entity> entity_builder::make_keys(const std::vector<cell>& cells, std::uint64_t number) {
  const auto escaped = [&](result<std::string> key) {
    if (!key || !rules_.escape) return key;
    if (key->find('%') != std::string::npos && unescape_key(*key))
      note_("some keys look escaped already, and --escape-keys writes their % as %25");
    *key = escape_key(*key);
    return key;
  };
  const auto column_key = [&](const std::string* kept, const std::string& column,
                              const char* key_name, std::string& spelling) {
    if (!kept) return escaped(read_key(cells, column, key_name, spelling));
    if (rules_.escape && kept->find('%') != std::string::npos)
      note_("the rows were exported from a table, so their keys are not escaped again");
    return result<std::string>(*kept);
  };

  const exported_keys kept = columns_.kept_keys(cells);
  auto partition_key = rules_.partition ? escaped(*rules_.partition)
                                        : column_key(kept.partition, rules_.partition_column,
                                                     partition_key_name, partition_heading_);
  if (!partition_key) return partition_key.error();
  // Padded, so that the rows sort in the order of the file.
  auto row_key = rules_.row_number
                     ? result<std::string>(fmt::format("{:010}", number))
                     : column_key(kept.row, rules_.row_column, row_key_name, row_heading_);
  if (!row_key) return row_key.error();
  return entity(std::move(*partition_key), std::move(*row_key));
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
