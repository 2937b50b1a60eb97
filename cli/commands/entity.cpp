#include "command_line.hpp"
#include "commands/commands.hpp"
#include "commands/property_notes.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/json.hpp"
#include "formats/listing.hpp"
#include "import/entity_builder.hpp"
#include "import/text_file.hpp"

namespace tablecast::cli {
namespace {

/// Stops just past the limit, which is enough for the parser to refuse the text.
std::string read_standard_input() {
  text_file input("-", "");
  std::string text;
  while (!input.at_end() && text.size() <= json_row_bytes_max)
    input.take_line(text, json_row_bytes_max);
  return text;
}

}  // namespace

void run(const context& shared, const get_args& args) {
  const row found =
      flatten(shared.open_table(args.table).get(args.partition_key, args.row_key).value());
  std::vector<column> columns;
  for (const field& each : found) columns.push_back({each.name});
  listing one(args.format, std::move(columns));
  one.add(found);
  one.finish();
}

void run(const context& shared, const put_args& args) {
  auto cells = parse_json_cells(args.json == "-" ? read_standard_input() : args.json).value();
  const entity given = entity_builder().build(cells).value();
  shared.open_table(args.table).insert_or_replace(given).value();
}

void run(const context& shared, const delete_args& args) {
  if (!args.filter && !args.partition_key)
    throw usage_error("delete needs a PartitionKey or --filter; see 'tablecast delete --help'");
  filter where = filter::parse(args.filter.value_or("")).value();
  const table target = shared.open_table(args.table);
  if (args.row_key) return target.erase(*args.partition_key, *args.row_key).value();
  if (args.partition_key) where = prop(partition_key_name) == *args.partition_key && where;
  // Under `ne` or `not`, a value of the wrong type matches every entity.
  if (note_futile_comparisons(target, where) && !args.is_confirmed) {
    if (const std::uint64_t matches = target.count(where).value(); matches > 0) {
      throw std::runtime_error("nothing was deleted; give --yes if the filter is right, and " +
                               counted(matches, "entity", "entities") + " should go");
    }
  }
  report("deleted " + counted(target.erase_all(where).value(), "entity", "entities"));
}

}  // namespace tablecast::cli
