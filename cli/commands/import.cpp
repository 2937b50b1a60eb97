#include "command_line.hpp"
#include "commands/transfer_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/json.hpp"
#include "import/bulk_writer.hpp"
#include "import/entity_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace tablecast::cli {
namespace {

/// Lists the rejected rows, and if asked, writes them to a file that can be mended and imported.
class rejection_log {
 public:
  rejection_log(const import_args& args, const row_source& source) : args_(args), source_(source) {
    if (args.rejects) file_.emplace(*args.rejects).write(source.header_text());
  }

  void add(const rejection& refused) {
    const auto& [where, text] = refused.origin;
    report(fmt::format("row {} (line {}): {}{}", where.number, where.line, refused.reason.message(),
                       advice_on(refused.reason)));
    if (!file_) return;
    std::string line = source_.text_to_read_again(text);
    if (!line.ends_with('\n') && !line.ends_with('\r')) line += '\n';
    file_->write(line);
  }

  void finish() {
    if (file_) file_->finish();
  }

 private:
  const char* advice_on(const error& reason) const {
    return reason == errc::invalid_key && !args_.rules.keys.escape
               ? "; --escape-keys makes them legal"
               : "";
  }

  const import_args& args_;
  const row_source& source_;
  std::optional<output_file> file_;
};

void report_types(const column_plan& columns) {
  std::string line;
  for (const auto& [property, type] : columns.types())
    line += fmt::format("{}{} {}", line.empty() ? "types: " : ", ", property, to_string(type));
  if (!line.empty()) report(line);
}

}  // namespace

void run(const context& shared, const import_args& args) {
  if (std::error_code absent;
      args.rejects && std::filesystem::equivalent(args.file, *args.rejects, absent))
    throw usage_error("--rejects would overwrite the file that is being imported");
  import_rules rules = args.rules;
  // An extension is only a hint of the delimiter, but the option is not.
  if (rules.format == file_format::tsv && !rules.delimiter) rules.delimiter = '\t';
  if (!rules.format) rules.format = format_by_extension(args.file);
  const auto note = [noted = std::make_shared<std::set<std::string>>()](const std::string& text) {
    if (noted->insert(text).second) report("note: " + text);
  };

  // The file comes first, so that a wrong name or a doubt creates no store.
  text_file input(args.file, rules.encoding);
  progress_line progress;
  column_plan columns(*open_source(input, rules, note), rules, note, [&](const source_row& row) {
    // A row that is too long was cut, perhaps inside a character, and is rejected later.
    if (row.text.size() <= json_row_bytes_max) input.require_utf8(row.text, row.where.line);
    if (progress.is_due()) progress.show_bar(input.share_read(), "reading the columns");
  });
  report_types(columns);

  const auto source = open_source(input, rules, note);
  rejection_log rejections(args, *source);
  const table target = shared.ensure_balanced_store().ensure_table(args.table).value();
  entity_builder builder(rules.keys, std::move(columns), note);
  bulk_writer writer(target, args.mode, [&](const rejection& refused) { rejections.add(refused); });
  for (source_row row; source->next(row);) {
    writer.add({row.where, args.rejects ? row.text : ""},
               row.problem ? row.problem : builder.build(row.cells, row.where.number));
    if (progress.is_due())
      progress.show_bar(input.share_read(), counted(writer.stored(), "row") + " stored");
  }
  writer.finish();
  rejections.finish();
  if (args.rejects && rules.keys.row_number && writer.rejected() > 0)
    note(
        "--row-number would give the rejected rows the keys of others; import them into another "
        "partition");

  report(fmt::format("imported {} into {}", counted(writer.stored(), "row"), target.name()));
  source->ending().value();
  if (writer.rejected() > 0)
    throw std::runtime_error(counted(writer.rejected(), "row") + " could not be stored");
}

}  // namespace tablecast::cli
