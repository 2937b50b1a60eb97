#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "import/bulk_writer.hpp"
#include "import/entity_builder.hpp"
#include "import/json_source.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace tablecast::cli {
namespace {

std::string rows(std::uint64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "row" : "rows");
}

void report_rejection(const rejection& refused, const key_rules& keys) {
  const bool escaping_helps = refused.reason == errc::invalid_key && !keys.escape;
  report(fmt::format("row {} (line {}): {}{}", refused.where.number, refused.where.line,
                     refused.reason.message(),
                     escaping_helps ? "; --escape-keys makes them legal" : ""));
}

}  // namespace

void run(const context& shared, const import_args& args) {
  // The file comes first, so that a wrong name creates no store.
  json_source source(args.file);
  const table target = shared.ensure_balanced_store().ensure_table(args.table).value();

  entity_builder builder(args.keys, [](const std::string& note) { report("note: " + note); });
  bulk_writer writer(target,
                     [&](const rejection& refused) { report_rejection(refused, args.keys); });
  while (auto next = source.next()) {
    auto& [where, fields] = *next;
    writer.add(where, fields ? builder.build(std::move(*fields), where.number) : fields.error());
  }
  writer.finish();

  report(fmt::format("imported {} into {}", rows(writer.stored()), target.name()));
  source.ending().value();
  if (writer.rejected() > 0) {
    throw std::runtime_error(rows(writer.rejected()) + " could not be stored");
  }
}

}  // namespace tablecast::cli
