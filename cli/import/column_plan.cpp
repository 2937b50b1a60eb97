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
        known =
            columns_.try_emplace(each.heading, rules_, take_forced_type(each.heading, row)).first;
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

  bool has_decimal_commas() const {
    return std::ranges::any_of(columns_, [](const auto& each) {
      return each.second.evident_mark() == decimal_mark::comma;
    });
  }

 private:
  /// An option is for one column: that with its very name, or else the only one with a like name.
  std::optional<value_type> take_forced_type(const std::string& heading, const source_row& row) {
    auto option = rules_.forced.find(heading);
    if (option == rules_.forced.end()) {
      option = std::ranges::find_if(rules_.forced, [&](const auto& each) {
        return are_alike(each.first, heading) && !columns_.contains(each.first) &&
               std::ranges::find(row.cells, each.first, &cell::heading) == row.cells.end();
      });
    }
    if (option == rules_.forced.end()) return std::nullopt;
    if (const auto [taker, is_new] = forced_headings_.emplace(option->first, heading); !is_new) {
      throw std::runtime_error(
          fmt::format("--type {} may be for the column {} or {}; spell it as the file does",
                      excerpt(option->first), excerpt(taker->second), excerpt(heading)));
    }
    return option->second;
  }

  const type_rules& rules_;
  std::vector<std::string> headings_;
  std::size_t heading_bytes_ = 0;
  std::map<std::string, std::string> forced_headings_;  // By the name in the option.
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
                         const std::function<void(const source_row&)>& on_row)
    : keys_(rules.keys) {
  file_profile file(rules.types);
  for (source_row row; source.next(row);) {
    on_row(row);
    file.add(row);
    keys_.add(row.cells);
  }

  const key_rules& keys = rules.keys;
  if (!keys.partition)
    file.require(keys.partition_column, "the PartitionKey",
                 "; choose one with --partition-key, or give --partition VALUE");
  if (!keys.row_number)
    file.require(keys.row_column, "the RowKey",
                 "; choose one with --row-key, or give --row-number");
  for (const auto& [heading, type] : rules.types.forced) file.require(heading, "--type", "");

  // Another column can cast doubt on the point in 1.234, but cannot say what it is.
  const bool trusts_point = !source.uses_semicolons() && !file.has_decimal_commas();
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
    column.reading = file.of(heading).decide(heading, trusts_point);
    if (const std::string remark = file.of(heading).remark_on(heading, column.reading);
        !remark.empty())
      note(remark);
    if (column.reading.type == value_type::float64 && column.reading.mark == decimal_mark::comma &&
        !rules.types.mark && !source.uses_semicolons()) {
      note(
          fmt::format("the commas in the column {0} are read as decimal marks; if they part a "
                      "list, give --type {0}=String",
                      excerpt(heading)));
    }
    if (column.reading.type) types_.emplace_back(column.property, *column.reading.type);
  }
  const auto may_hold_dates = [](const auto& each) {
    const planned_column& column = each.second;
    return column.is == role::property &&
           column.reading.type.value_or(value_type::datetime) == value_type::datetime;
  };
  if (rules.types.order && std::ranges::none_of(columns_, may_hold_dates))
    note("--date-order changes nothing, since no column is read as dates; see --type");
}

planned_column column_plan::of(const std::string& heading) const {
  const auto found = columns_.find(heading);
  return found != columns_.end() ? found->second : planned_column{heading, role_by_name(heading)};
}

}  // namespace tablecast::cli
