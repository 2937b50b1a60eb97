// The arguments for import, export, backup, restore and check. For command_line.cpp alone.
#pragma once

#include "commands/transfer_commands.hpp"
#include "formats/cell.hpp"
#include "parsing/arguments.hpp"

namespace tablecast::cli {

/// An option that is given as NAME=VALUE, any number of times.
inline CLI::Option* add_pairs(CLI::App& parser, const std::string& name, const std::string& form,
                              const std::function<void(std::string, std::string)>& take,
                              const std::string& help) {
  const auto split = [=](const std::vector<std::string>& given) {
    for (const std::string& each : given) {
      const std::size_t equals = form.starts_with("COL") ? each.rfind('=') : each.find('=');
      if (equals == std::string::npos || equals + 1 == each.size())
        throw CLI::ValidationError(name, "'" + each + "' is not " + form);
      take(each.substr(0, equals), each.substr(equals + 1));
    }
  };
  return parser.add_option_function<std::vector<std::string>>(name, split, help)
      ->allow_extra_args(false)
      ->type_name(form);
}

inline void add_key_rules(CLI::App& parser, key_rules& keys) {
  CLI::Option* partition_column = parser
                                      .add_option("--partition-key", keys.partition_column,
                                                  "The column that holds the PartitionKey")
                                      ->type_name("COL");
  add_optional(parser, "--partition", keys.partition, "One PartitionKey for every row")
      ->type_name("VALUE")
      ->excludes(partition_column);
  CLI::Option* row_column =
      parser.add_option("--row-key", keys.row_column, "The column that holds the RowKey")
          ->type_name("COL");
  parser.add_flag("--row-number", keys.row_number, "Use each row's number as its RowKey")
      ->excludes(row_column);
  parser.add_flag("--escape-keys", keys.escape,
                  "Write / \\ # ? % and control characters in keys as %XX");
}

inline void add_type_rules(CLI::App& parser, type_rules& types) {
  const auto force = [&types](std::string heading, const std::string& name) {
    const auto type = parse_type(name);
    if (!type) throw CLI::ValidationError("--type", type.error().message());
    types.forced[std::move(heading)] = *type;
  };
  add_pairs(parser, "--type", "COL=TYPE", force, "A column's type, such as Int64; may be repeated");
  parser.add_flag_callback(
      "--no-infer", [&types] { types.infers = false; },
      "Keep CSV cells as strings, and JSON values as each is");
  add_choice<decimal_mark>(parser, "--decimal", types.mark,
                           {{"point", decimal_mark::point}, {"comma", decimal_mark::comma}},
                           "The decimal mark");
  add_choice<date_order>(parser, "--date-order", types.order,
                         {{"dmy", date_order::day_first}, {"mdy", date_order::month_first}},
                         "For dates like 03/04/2020");
}

inline void add_file_format(CLI::App& parser, std::optional<file_format>& target) {
  add_choice<file_format>(parser, "--format", target, {file_formats.begin(), file_formats.end()},
                          "If the extension does not say");
}

inline void add_import(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<import_args>(
      app, chosen, "import", "Store the rows of a file, creating a missing store or table",
      "import films films.csv --partition-key year --row-key title --escape-keys");
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "FILE", args.file, "CSV, TSV, JSON or JSON Lines; - is standard input");
  add_key_rules(parser, args.rules.keys);
  add_choice<import_mode>(parser, "--mode", args.mode,
                          {{"insert", import_mode::insert},
                           {"replace", import_mode::replace},
                           {"merge", import_mode::merge}},
                          "For a key that exists; by default the row is rejected");
  add_optional(parser, "--rejects", args.rejects, "Write the rejected rows here")
      ->type_name("FILE");
  add_type_rules(parser, args.rules.types);
  add_file_format(parser, args.rules.format);
  parser.add_option("--encoding", args.rules.encoding, "If not UTF-8; such as windows-1252")
      ->type_name("NAME");
  const auto set_delimiter = [&rules = args.rules](const std::string& given) {
    const bool is_tab = given == "tab" || given == "\\t";
    if (!is_tab && (given.size() != 1 || given.find_first_of("\"\r\n") == 0))
      throw CLI::ValidationError("--delimiter",
                                 "'" + given + "' is not tab, or one character between cells");
    rules.delimiter = is_tab ? '\t' : given[0];
  };
  parser
      .add_option_function<std::string>("--delimiter", set_delimiter,
                                        "By default whichever of , ; | and tab fits")
      ->type_name("CHAR");
  add_choice<quoting_style>(parser, "--quoting", args.rules.quoting,
                            {{"standard", quoting_style::standard}, {"none", quoting_style::none}},
                            "Whether \" encloses cells, or is only text");
  CLI::Option* header_line =
      add_count(parser, "--header-line", args.rules.header_line, "The line that has the headings");
  add_list(parser, "--columns", args.rules.columns, "The headings of a file that has no header")
      ->type_name("A,B")
      ->excludes(header_line);
}

inline void add_export(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<export_args>(
      app, chosen, "export", "Write a table to a file that import reads back",
      R"(export orders acme.csv --filter "PartitionKey eq 'acme'")");
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "FILE", args.file, ".csv, .tsv, .json or .jsonl; - is standard output");
  add_narrowing_filter(parser, args.filter, "Only the entities that match");
  add_list(parser, "--select", args.select, "Only these properties")->type_name("A,B");
  add_file_format(parser, args.format);
}

inline void add_maintenance_commands(CLI::App& app, invocation& chosen) {
  const auto backup = add_command<backup_args>(
      app, chosen, "backup", "Add a backup to a directory, copying only what is new",
      "backup /mnt/backups/db --keep 7");
  add_required(backup.parser, "DIR", backup.args.directory,
               "With --store tcp://, a path on the server");
  CLI::Option* keep = add_count<std::uint32_t>(backup.parser, "--keep", backup.args.settings.keep,
                                               "Keep only the latest N undamaged backups");
  CLI::Option* list =
      backup.parser
          .add_flag("--list", backup.args.lists, "Only list the backups in DIR, on this machine")
          ->excludes(keep);
  backup.parser
      .add_flag("--verify", backup.args.verifies,
                "Only check every file of the backups in DIR, on this machine")
      ->excludes(keep)
      ->excludes(list);
  add_format(backup.parser, backup.args.format);

  const auto [parser, args] =
      add_command<restore_args>(app, chosen, "restore", "Make a new store from a backup",
                                "restore /mnt/backups/db --pool archive=/mnt/disk3/archive");
  add_required(parser, "DIR", args.directory, "The directory of backups");
  parser.add_option("--backup", args.settings.backup, "By default, the latest")->type_name("NAME");
  parser.add_option("--node", args.settings.node, "Only this node of a cluster")->type_name("NAME");
  const auto place = [&settings = args.settings](std::string pool, const std::string& directory) {
    settings.pool_directories[std::move(pool)] = std::filesystem::absolute(directory);
  };
  add_pairs(parser, "--pool", "POOL=DIR", place,
            "Where a pool goes, if not into the store; may be repeated");

  add_command<check_args>(app, chosen, "check", "Read everything, and say what is damaged",
                          "check");
}

}  // namespace tablecast::cli
