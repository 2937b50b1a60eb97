#include "import/column_plan.hpp"

#include "formats/row.hpp"
#include "formats/terminal_text.hpp"
#include "import/headings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tablecast::cli {
namespace {

using role = planned_column::role;

/// The columns in the order in which they first appear.
class file_profile {
 public:
  explicit file_profile(const type_rules& rules) : rules_(rules) {}

  void add(const source_row& row) {
    constexpr std::size_t headings_max = 100'000;
    constexpr std::size_t heading_bytes_max = 32 << 20;
    for (const cell& each : row.cells) {
      auto known = columns_.find(each.heading);
      if (known == columns_.end()) {
        heading_bytes_ += each.heading.size();
        if (headings_.size() == headings_max || heading_bytes_ > heading_bytes_max)
          throw std::runtime_error(fmt::format(
              "by line {} the file has over {} different columns, or 32 MiB of headings",
              row.where.line, headings_max));
        headings_.push_back(each.heading);
        known = columns_.emplace(each.heading, column_profile(forced_type_of(each.heading))).first;
      }
      known->second.add(each, row.where.line);
    }
  }

  const std::vector<std::string>& headings() const { return headings_; }
  const column_profile& of(const std::string& heading) const { return columns_.at(heading); }

  bool has(std::string_view wanted) const {
    return std::ranges::any_of(headings_,
                               [&](const std::string& each) { return are_alike(each, wanted); });
  }

  void require(const std::string& wanted, std::string_view purpose, std::string_view advice) const {
    if (headings_.empty() || has(wanted)) return;
    throw std::runtime_error(fmt::format("there is no column {} for {}; the file has {}{}",
                                         excerpt(wanted), purpose, list_of(headings_), advice));
  }

  std::optional<decimal_mark> evident_mark() const {
    std::set<decimal_mark> marks;
    for (const auto& [heading, column] : columns_) {
      if (const auto mark = column.evident_mark()) marks.insert(*mark);
    }
    return marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
  }

 private:
  std::optional<value_type> forced_type_of(const std::string& heading) const {
    if (const auto exact = rules_.forced.find(heading); exact != rules_.forced.end())
      return exact->second;
    for (const auto& [name, type] : rules_.forced) {
      if (are_alike(name, heading)) return type;
    }
    return std::nullopt;
  }

  const type_rules& rules_;
  std::vector<std::string> headings_;
  std::size_t heading_bytes_ = 0;
  std::unordered_map<std::string, column_profile> columns_;
};

role role_by_name(const std::string& heading) {
  if (heading == timestamp_name) return role::left_out;
  return heading == partition_key_name || heading == row_key_name ? role::key : role::property;
}

role role_in_file(const std::string& heading, const std::set<std::string>& headings,
                  const key_rules& keys, bool has_both_keys) {
  const auto stands_for = [&](const char* key, const std::string& chosen) {
    return chosen == key && !headings.contains(key) && are_alike(heading, key);
  };
  if ((!keys.partition && stands_for(partition_key_name, keys.partition_column)) ||
      (!keys.row_number && stands_for(row_key_name, keys.row_column))) {
    return role::key;
  }
  // Where no store has set it, it is the user's own.
  return heading == timestamp_name && !has_both_keys ? role::property : role_by_name(heading);
}

/// A legal heading keeps its name, so `taken` starts with all the headings.
std::string unique_name_for(const std::string& heading, std::set<std::string>& taken,
                            std::map<std::string, int>& repeats) {
  if (is_legal_property_name(heading)) return heading;
  const std::string stem = property_name_for(heading);
  std::string name = stem;
  while (!taken.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats[stem] + 1);
  return name;
}

}  // namespace

column_plan::column_plan(row_source& source, const import_rules& rules, const note_handler& note,
                         const std::function<void()>& on_row) {
  file_profile file(rules.types);
  for (source_row row; source.next(row); on_row()) file.add(row);

  const key_rules& keys = rules.keys;
  if (!keys.partition)
    file.require(keys.partition_column, "the PartitionKey",
                 "; choose one with --partition-key, or give --partition VALUE");
  if (!keys.row_number)
    file.require(keys.row_column, "the RowKey",
                 "; choose one with --row-key, or give --row-number");
  for (const auto& [heading, type] : rules.types.forced) file.require(heading, "--type", "");

  type_rules settled = rules.types;
  if (!settled.mark) settled.mark = file.evident_mark();
  const std::set<std::string> headings(file.headings().begin(), file.headings().end());
  std::set<std::string> taken = headings;
  std::map<std::string, int> repeats;
  const bool has_both_keys = file.has(partition_key_name) && file.has(row_key_name);
  for (const std::string& heading : file.headings()) {
    planned_column& column = columns_[heading];
    column.is = role_in_file(heading, headings, keys, has_both_keys);
    if (column.is == role::left_out)
      note("the column Timestamp is left out, since the store sets its own");
    if (column.is != role::property) continue;

    column.property = unique_name_for(heading, taken, repeats);
    if (column.property != heading)
      note(fmt::format("the column {} becomes {}", excerpt(heading), column.property));
    column.reading =
        file.of(heading).decide(heading, settled, /*trusts_point=*/!source.uses_semicolons());
    const std::string obstacle = file.of(heading).obstacle_to_numbers();
    if (column.reading.type == value_type::string && !obstacle.empty())
      note(fmt::format("the column {} is mostly numbers, but stays text because of {}",
                       excerpt(heading), obstacle));
    if (column.reading.type) types_.emplace_back(column.property, *column.reading.type);
  }
}

planned_column column_plan::of(const std::string& heading) const {
  const auto found = columns_.find(heading);
  return found != columns_.end() ? found->second : planned_column{heading, role_by_name(heading)};
}

}  // namespace tablecast::cli
