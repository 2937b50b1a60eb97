#include "command_line.hpp"
#include "commands/property_notes.hpp"
#include "commands/transfer_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "export/entity_writer.hpp"

#include <fmt/format.h>

namespace tablecast::cli {

void run(const context& shared, const export_args& args) {
  auto format = args.format ? args.format : format_by_extension(args.file);
  if (!format && args.file == "-") format = file_format::jsonl;
  if (!format)
    throw usage_error("end the file's name with .csv, .tsv, .json or .jsonl, or give --format");
  const filter where = filter::parse(args.filter.value_or("")).value();
  const table source = shared.open_table(args.table);

  output_file out(args.file);
  const auto writer = entity_writer::make(*format, out);
  progress_line progress;
  std::uint64_t count = 0;
  for (entity& each : source.query(where, {.select = args.select})) {
    writer->add(std::move(each));
    ++count;
    if (args.file != "-" && progress.is_due())
      progress.show(counted(count, "entity", "entities") + " read");
  }
  writer->finish();
  out.finish();
  note_futile_comparisons(source, where);
  note_unknown_properties(source, args.select);
  report(fmt::format("exported {} from {}", counted(count, "entity", "entities"), source.name()));
}

}  // namespace tablecast::cli
