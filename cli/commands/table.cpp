#include "commands/commands.hpp"
#include "context.hpp"
#include "formats/listing.hpp"

namespace tablecast::cli {

void run(const context& shared, const table_create_args& args) {
  shared.ensure_store().create_table(args.name, args.layout).value();
}

void run(const context& shared, const table_list_args& args) {
  const auto names = shared.open_store().list_tables().value();
  listing tables(args.format, {{"name"}});
  for (const auto& name : names) tables.add({{"name", name}});
  tables.finish();
}

void run(const context& shared, const table_drop_args& args) {
  shared.open_store().drop_table(args.name).value();
}

}  // namespace tablecast::cli
