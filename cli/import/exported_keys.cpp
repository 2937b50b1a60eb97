#include "import/exported_keys.hpp"

#include "formats/row.hpp"
#include "import/column_profile.hpp"
#include "import/headings.hpp"
#include "import/spellings.hpp"

#include <tablecast/keys.hpp>
#include <tablecast/odata.hpp>

#include <algorithm>

namespace tablecast::cli {
namespace {

/// Both are null unless the row has the keys and the Timestamp that a store gives an entity. So is
/// a key that no store could have given, which somebody has typed since.
exported_keys exported_keys_in(const std::vector<cell>& cells) {
  const auto text_of = [&](std::string_view heading) -> const std::string* {
    const auto found = std::ranges::find(cells, heading, &cell::heading);
    const bool is_text =
        found != cells.end() && (found->is == cell::kind::text || found->is == cell::kind::string);
    return is_text ? &found->text : nullptr;
  };
  const exported_keys keys{text_of(partition_key_name), text_of(row_key_name)};
  const std::string* stamp = text_of(timestamp_name);
  if (!keys.partition || !keys.row || !stamp) return {};
  // A spreadsheet may have saved the time in its own spelling.
  const bool is_time =
      odata::from_text(value_type::datetime, *stamp) || read_date(*stamp).is_date();
  const auto if_legal = [](const std::string* key) { return size_of({*key, ""}) ? key : nullptr; };
  return is_time ? exported_keys{if_legal(keys.partition), if_legal(keys.row)} : exported_keys();
}

/// Whether an import could have made the property of a cell with this text.
bool is_spelling_of(const std::string& text, const cell& property) {
  if (text == property.text) return true;
  // The keys of --row-number did not come from a column that happens to count the rows too.
  const auto number = read_number(text, decimal_mark::point);
  if (number && !number->is_only_a_number) return false;
  const auto held = odata::from_text(property.own_type(), property.text);
  if (!held) return false;
  for (const decimal_mark mark : {decimal_mark::point, decimal_mark::comma}) {
    for (const date_order order : {date_order::day_first, date_order::month_first}) {
      const column_reading reading{
          .type = held->type(), .mark = mark, .order = order, .is_order_given = true};
      cell original{"", cell::kind::text, text};
      if (const auto read = reading.read(original); read && *read == *held) return true;
    }
  }
  return false;
}

bool is_made_of(const std::string& key, const std::string& column, const std::vector<cell>& cells,
                bool is_escaped) {
  const auto is_source = [&](const cell& each) {
    if (is_spelling_of(key, each)) return true;
    const auto unescaped = unescape_key(key);
    return is_escaped && unescaped && is_spelling_of(*unescaped, each);
  };
  const auto named = std::ranges::find(cells, column, &cell::heading);
  if (named == cells.end() ? key.empty() : is_source(*named))
    return true;  // Empty cells are absent.
  // The column may have become a property with a like name, such as Timestamp_.
  return std::ranges::any_of(
      cells, [&](const cell& each) { return are_alike(each.heading, column) && is_source(each); });
}

}  // namespace

exported_key_profile::exported_key_profile(const key_rules& rules)
    : rules_(rules),
      keeps_partition_(!rules.partition &&
                       (rules.escape || rules.partition_column != partition_key_name)),
      keeps_row_(!rules.row_number && (rules.escape || rules.row_column != row_key_name)) {}

void exported_key_profile::add(const std::vector<cell>& cells) {
  if (!keeps_partition_ && !keeps_row_) return;
  const auto [partition, row] = exported_keys_in(cells);
  if (partition && !is_made_of(*partition, rules_.partition_column, cells, rules_.escape))
    keeps_partition_ = false;
  if (row && !is_made_of(*row, rules_.row_column, cells, rules_.escape)) keeps_row_ = false;
}

exported_keys exported_key_profile::kept_in(const std::vector<cell>& cells) const {
  if (!keeps_partition_ && !keeps_row_) return {};
  const auto [partition, row] = exported_keys_in(cells);
  return {keeps_partition_ ? partition : nullptr, keeps_row_ ? row : nullptr};
}

}  // namespace tablecast::cli
