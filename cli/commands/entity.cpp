#include "command_line.hpp"
#include "commands/commands.hpp"
#include "commands/entity_text.hpp"
#include "commands/property_notes.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/row.hpp"
#include "import/entity_builder.hpp"

namespace tablecast::cli {
namespace {

void commit_if(const context& shared, const std::string& table_name, transaction write,
               const std::string& condition) {
  write.only_if(filter::parse(condition).value());
  shared.open_table(table_name).commit(write).value();
}

}  // namespace

void run(const context& shared, const get_args& args) {
  print_entity(shared.open_table(args.table).get(args.partition_key, args.row_key).value(),
               args.format);
}

void run(const context& shared, const put_args& args) {
  std::vector<cell> cells = read_json_argument(args.json);
  const entity given = entity_builder().build(cells).value();
  if (args.condition)
    return commit_if(shared, args.table, transaction().insert_or_replace(given), *args.condition);
  shared.open_table(args.table).insert_or_replace(given).value();
}

void run(const context& shared, const delete_args& args) {
  if (!args.filter && !args.partition_key)
    throw usage_error("delete needs a PartitionKey or --filter; see 'tablecast delete --help'");
  if (args.row_key && args.condition) {
    return commit_if(shared, args.table, transaction().erase(*args.partition_key, *args.row_key),
                     *args.condition);
  }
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
