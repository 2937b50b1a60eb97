#include "commands/commands.hpp"
#include "commands/property_notes.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/listing.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include <set>
#include <stdexcept>

namespace tablecast::cli {
namespace {

/// There is no schema, so the number of names in a table has no bound of its own.
constexpr std::size_t discovered_columns_max = 10'000;

/// Without padding or repeats.
std::vector<std::string> selected_names(const std::vector<std::string>& given) {
  std::vector<std::string> names;
  for (const auto& each : given) {
    std::string name = boost::trim_copy(each);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

/// Without their directions.
std::vector<std::string> sorted_properties(const query_args& args) {
  std::vector<std::string> names = selected_names(args.order_by);
  for (std::string& each : names) {
    each = each.substr(0, each.find(' '));
  }
  return names;
}

row project(const row& fields, const std::vector<std::string>& names) {
  row chosen;
  for (const auto& name : names) {
    if (const field* found = find_field(fields, name)) chosen.push_back(*found);
  }
  return chosen;
}

/// The last entity may bring a new name, so a header costs a pass over all of them.
std::vector<column> discover_columns(query_range<entity> matches) {
  std::set<std::string> names;
  for (const entity& each : matches) {
    for (const auto& property : each.properties) names.insert(property.first);
    if (names.size() > discovered_columns_max) {
      throw std::runtime_error(
          fmt::format("the entities have over {} property names; use --select or --format jsonl",
                      discovered_columns_max));
    }
  }
  std::vector<column> columns{{partition_key_name}, {row_key_name}, {timestamp_name}};
  for (const auto& name : names) columns.push_back({.name = name, .may_abbreviate = true});
  return columns;
}

query_options options_of(const query_args& args) {
  return {.select = selected_names(args.select),
          .top = args.top,
          .descending = args.descending,
          .index = args.index,
          .eventual = args.eventual,
          .order_by = selected_names(args.order_by)};
}

std::uint64_t count_matches(const table& source, const filter& where, const query_args& args) {
  if (args.index.empty() && !args.eventual) {
    const std::uint64_t matches = source.count(where).value();
    return std::min(matches, args.top.value_or(matches));
  }
  // `table::count` takes no options.
  query_options keys_only = options_of(args);
  keys_only.select = {row_key_name};
  keys_only.order_by.clear();
  return static_cast<std::uint64_t>(std::ranges::distance(source.query(where, keys_only)));
}

void list_matches(const table& source, const filter& where, const query_args& args) {
  const query_options options = options_of(args);
  std::vector<column> columns;
  for (const auto& name : options.select) columns.push_back({name});
  if (columns.empty() && args.format != listing_format::jsonl) {
    columns = discover_columns(source.query(where, options));
  }

  listing matches(args.format, std::move(columns));
  for (entity& each : source.query(where, options)) {
    row fields = flatten(std::move(each));
    if (!options.select.empty()) fields = project(fields, options.select);
    matches.add(fields);
  }
  matches.finish();
}

}  // namespace

void run(const context& shared, const query_args& args) {
  const filter where = filter::parse(args.filter).value();
  const table source = shared.open_table(args.table);
  if (args.explain) {
    print(to_string(source.explain(where, options_of(args)).value()));
    return;
  }
  if (args.count) {
    print(fmt::format("{}\n", count_matches(source, where, args)));
  } else {
    list_matches(source, where, args);
  }
  flush_output();
  note_futile_comparisons(source, where);
  note_unknown_properties(source, selected_names(args.select));
  note_unknown_properties(source, sorted_properties(args));
}

}  // namespace tablecast::cli
