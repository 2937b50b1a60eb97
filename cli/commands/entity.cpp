#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/json.hpp"
#include "formats/listing.hpp"
#include "import/entity_builder.hpp"
#include "import/text_file.hpp"

#include <fmt/core.h>

namespace tablecast::cli {
namespace {

/// Stops just past the limit, which is enough for the parser to refuse the text.
std::string read_standard_input() {
  text_file input("-");
  std::string text;
  while (!input.at_end() && text.size() <= json_row_bytes_max) text += input.take();
  return text;
}

void erase_partition(const table& target, const std::string& partition_key) {
  query_options keys_only{.select = {row_key_name},
                          .page_size = limits::transaction_operations_max};
  std::uint64_t erased = 0;
  do {
    auto found = target.query_page(prop(partition_key_name) == partition_key, keys_only).value();
    transaction group;
    for (const entity& each : found.entities) group.erase(partition_key, each.row_key);
    if (!found.entities.empty()) target.commit(group).value();
    erased += found.entities.size();
    keys_only.continuation = std::move(found.continuation);
  } while (!keys_only.continuation.empty());
  report(fmt::format("deleted {} {}", erased, erased == 1 ? "entity" : "entities"));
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
  row fields = parse_json_row(args.json == "-" ? read_standard_input() : args.json).value();
  const entity given = entity_builder().build(std::move(fields)).value();
  shared.open_table(args.table).insert_or_replace(given).value();
}

void run(const context& shared, const delete_args& args) {
  const table target = shared.open_table(args.table);
  if (args.row_key) {
    target.erase(args.partition_key, *args.row_key).value();
  } else {
    erase_partition(target, args.partition_key);
  }
}

}  // namespace tablecast::cli
