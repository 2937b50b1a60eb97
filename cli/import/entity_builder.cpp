#include "import/entity_builder.hpp"

#include <tablecast/odata.hpp>
#include "formats/terminal_text.hpp"

#include <tablecast/keys.hpp>

#include <fmt/core.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cmath>

namespace tablecast::cli {
namespace {

/// The column of that name, or else the only one that differs from it just in letter case.
row::iterator find_column(row& fields, const std::string& name) {
  const auto exact = std::ranges::find(fields, name, &field::name);
  if (exact != fields.end()) return exact;
  const auto is_alike = [&](const field& each) { return boost::iequals(each.name, name); };
  if (std::ranges::count_if(fields, is_alike) != 1) return fields.end();
  return std::ranges::find_if(fields, is_alike);
}

/// Some tools write every number with a point, and 2015.0 belongs in the partition of 2015.
std::string to_key(const value& held) {
  constexpr double exact_integer_max = 0x1p53;
  const auto* number = held.get_if<double>();
  if (number != nullptr && std::abs(*number) <= exact_integer_max &&
      std::trunc(*number) == *number) {
    return std::to_string(static_cast<std::int64_t>(*number));
  }
  return odata::to_text(held);
}

std::string list_names(const row& fields) {
  constexpr std::size_t names_max = 12;
  if (fields.empty()) return "none";
  std::string names = excerpt(fields[0].name);
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (i == names_max) return names + " and more";
    names += ", " + excerpt(fields[i].name);
  }
  return names;
}

}  // namespace

result<entity> entity_builder::build(row fields, std::uint64_t number) {
  const auto partition_key = rules_.partition
                                 ? result<std::string>(*rules_.partition)
                                 : read_key(fields, rules_.partition_column, partition_key_name);
  if (!partition_key) return partition_key.error();

  // Padded, so that the rows sort in the order of the file.
  const auto row_key = rules_.row_number ? result<std::string>(fmt::format("{:010}", number))
                                         : read_key(fields, rules_.row_column, row_key_name);
  if (!row_key) return row_key.error();

  entity built = rules_.escape ? entity(escape_key(*partition_key), escape_key(*row_key))
                               : entity(*partition_key, *row_key);
  for (auto& [name, held, keeps_type] : fields) {
    if (name == timestamp_name) {
      note("the column Timestamp is left out, since the store sets its own");
    } else if (name == partition_key_name || name == row_key_name) {
      const std::string& key = name == row_key_name ? *row_key : *partition_key;
      if (to_key(held) != key) note("the column " + name + " gives way to the new key");
    } else if (!held.is_null()) {
      watch_type(name, held.type());
      built.properties.emplace(std::move(name), std::move(held));
    }
  }
  return built;
}

result<std::string> entity_builder::read_key(row& fields, const std::string& column,
                                             const char* key_name) {
  const auto found = find_column(fields, column);
  if (found == fields.end()) {
    return error(errc::invalid_argument,
                 fmt::format("there is no column {} for the {}; the row has {}", excerpt(column),
                             key_name, list_names(fields)));
  }
  if (found->value.is_null()) {
    return error(errc::invalid_argument,
                 fmt::format("the column {} for the {} is null", excerpt(found->name), key_name));
  }
  if (column == key_name) {
    found->name = key_name;  // In any letter case, it is the key and not a property.
  } else if (found->name != column) {
    note(fmt::format("using the column {0} for {1}; filters must spell it {0}",
                     excerpt(found->name), excerpt(column)));
  }
  return to_key(found->value);
}

// A filter compares values of one type, so `price gt 3.5` would miss a 4 among 4.5s.
void entity_builder::watch_type(const std::string& column, value_type type) {
  constexpr std::size_t columns_max = 1000;
  constexpr std::size_t name_bytes_max = 1024;
  const auto first = first_types_.find(column);
  if (first == first_types_.end()) {
    if (first_types_.size() < columns_max && column.size() <= name_bytes_max) {
      first_types_.emplace(column, type);
    }
  } else if (first->second != type) {
    note(fmt::format("the column {} holds both {} and {}, which filters tell apart",
                     excerpt(column), to_string(first->second), to_string(type)));
  }
}

void entity_builder::note(const std::string& text) {
  if (on_note_ && noted_.insert(text).second) on_note_(text);
}

}  // namespace tablecast::cli
