#pragma once

// The arguments of increment, update, rewrite and commit. For command_line.cpp alone.

#include "commands/update_commands.hpp"
#include "parsing/arguments.hpp"

namespace tablecast::cli {

inline void add_changes(CLI::App& parser, change_args& args) {
  add_list(parser, "--rename", args.rename, "Rename these properties")->type_name("OLD=NEW,...");
  add_list(parser, "--remove", args.remove, "Remove these")->type_name("A,B");
  add_optional(parser, "--set", args.set, "Set an object's members; null removes one")
      ->type_name("JSON");
  add_optional(parser, "--set-if-absent", args.set_if_absent, "Set those that the entity lacks")
      ->type_name("JSON");
  add_list(parser, "--increment", args.increment, "Add to these numbers")->type_name("COL=N,...");
  add_optional(parser, "--append", args.append, "Add an object's members to lists of their names")
      ->type_name("JSON");
}

inline void add_conditional_write(CLI::App& parser, conditional_write_args& args) {
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "PK", args.partition_key, "The PartitionKey");
  add_required(parser, "RK", args.row_key, "The RowKey");
  add_condition(parser, args.condition);
}

inline void add_increment(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<increment_args>(
      app, chosen, "increment", "Add to a number, creating it if absent, and print the result",
      R"(increment items acme anvil stock -3 --if "stock ge 3")");
  add_conditional_write(parser, args);
  add_required(parser, "COL", args.property, "The property");
  add_required(parser, "N", args.amount, "The amount, which may be negative or a fraction");
}

inline void add_update(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<update_args>(
      app, chosen, "update", "Change some properties of one entity atomically, and print it",
      R"(update films 1995 Heat --set '{"minutes": 170}' --increment views=1)");
  add_conditional_write(parser, args);
  add_changes(parser, args.changes);
  parser.add_flag("--create", args.may_create, "Create the entity if it is absent");
  add_format(parser, args.format);
}

inline void add_rewrite(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<rewrite_args>(
      app, chosen, "rewrite", "Change all entities that match a filter, while writes go on",
      R"-(rewrite films --filter "exists(length)" --rename length=minutes)-");
  add_required(parser, "TABLE", args.table, "The table");
  add_narrowing_filter(parser, args.filter, "The entities to change; true means all")->required();
  add_changes(parser, args.changes);
  add_count(parser, "--rate", args.rate,
            "The most entities a second, or 0 for any; by default " + std::to_string(args.rate));
  parser.add_option("--token-file", args.token_file, "Keep the position here, and go on from it")
      ->type_name("FILE")
      ->check(refuse_blank);
  parser.add_flag("--yes", args.is_confirmed, "Even if the filter has a value of the wrong type");
}

inline void add_commit(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<commit_args>(
      app, chosen, "commit", "Write to any partitions and tables in one transaction",
      "commit transfer.jsonl --request-id payment-17");
  add_required(
      parser, "FILE", args.file,
      R"(JSON Lines of {"op": ..., "table": ..., "entity": {...}}, or - for standard input)");
  add_optional(parser, "--request-id", args.request_id, "Do nothing if this one has been committed")
      ->type_name("ID");
  parser.add_option("--encoding", args.encoding, "The file's, if it is not Unicode")
      ->type_name("NAME");
}

}  // namespace tablecast::cli
