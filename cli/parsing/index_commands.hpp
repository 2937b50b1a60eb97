#pragma once

// The arguments for indexes, views, the change feed and expiry. For command_line.cpp alone.

#include "commands/index_commands.hpp"
#include "parsing/arguments.hpp"

#include <tablecast/units.hpp>

namespace tablecast::cli {

/// `target` is a duration, or an optional one.
CLI::Option* add_duration(CLI::App& parser, const std::string& name, auto& target,
                          const std::string& help) {
  const auto convert = [&target, name](const std::string& given) {
    const auto length = parse_duration(given);
    if (!length) {
      throw CLI::ValidationError(
          name, "'" + given + "' is not a duration such as 250ms, 30s, 15m, 12h or 7d");
    }
    target = *length;
  };
  return parser.add_option_function<std::string>(name, convert, help)->type_name("DURATION");
}

inline void add_index_name(CLI::App& parser, index_name_args& args) {
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "NAME", args.name, "Letters, digits, - and _");
}

/// What the declarations of an index and of a view have in common.
void add_declaration(CLI::App& parser, auto& args) {
  add_index_name(parser, args);
  parser.add_option("--filter", args.filter, "Only the entities that match")->type_name("EXPR");
  parser.add_flag("--per-tenant", args.definition.per_tenant, "Keep it apart for each shard key");
  parser.add_flag("--may-leave-reserved-pools", args.definition.may_leave_reserved_pools,
                  "Let it copy from a reserved pool to others");
  parser.add_flag("--replace", args.may_replace,
                  "Take the place of one with this name, once built");
}

inline void add_upkeep_commands(CLI::App& group, invocation& chosen, bool is_view) {
  const auto add_named = [&]<class Args>(const std::string& name, const std::string& summary) {
    const auto [parser, args] = add_command<Args>(
        group, chosen, name, summary,
        group.get_name() + ' ' + name + (is_view ? " films by-year" : " films by-actor"));
    add_index_name(parser, args);
    args.is_view = is_view;
  };

  const auto list = add_command<index_list_args>(
      group, chosen, "list", "List a table's, with their lag", group.get_name() + " list films");
  add_required(list.parser, "TABLE", list.args.table, "The table");
  add_format(list.parser, list.args.format);
  list.args.of_views = is_view;

  add_named.operator()<index_drop_args>("drop", "Delete one");
  add_named.operator()<index_rebuild_args>("rebuild", "Build one again from its table");
  add_named.operator()<index_verify_args>("verify", "Compare one with its table");
}

inline void add_index_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "index", "Create, list, drop, rebuild and verify indexes");

  const auto [parser, args] = add_command<index_create_args>(
      group, chosen, "create", "Create an index, and wait for its backfill",
      "index create films by-actor --on 'cast[]' --include title,year");
  index_options& definition = args.definition;
  add_list(parser, "--on", definition.on, "The key; COL[] means each element of a JSON array")
      ->required()
      ->type_name("COL,COL");
  CLI::Option* include =
      add_list(parser, "--include", definition.include, "Copy these properties")->type_name("A,B");
  parser.add_flag("--all", definition.include_all, "Copy whole entities")->excludes(include);
  parser.add_flag("--local", definition.local, "Keep it in each entity's own partition");
  parser.add_flag("--unique", definition.unique,
                  "Refuse a second entity with the same key; with --local, in a partition");
  add_declaration(parser, args);

  add_upkeep_commands(group, chosen, false);
}

inline void add_view_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "view", "Create, show, list, drop, rebuild and verify views");

  const auto create = add_command<view_create_args>(
      group, chosen, "create", "Aggregate by group, and wait for the backfill",
      "view create films by-year --group-by year --sum minutes");
  add_list(create.parser, "--group-by", create.args.definition.group_by,
           "As an index's --on; by default, the table is one group")
      ->type_name("COL,COL");
  add_list(create.parser, "--sum", create.args.definition.sum, "The properties to sum and average")
      ->type_name("A,B");
  add_list(create.parser, "--min", create.args.definition.min, "Keep the lowest value of these")
      ->type_name("A,B");
  add_list(create.parser, "--max", create.args.definition.max, "Keep the highest value of these")
      ->type_name("A,B");
  add_declaration(create.parser, create.args);

  const auto [parser, args] = add_command<view_show_args>(
      group, chosen, "show", "List a view's groups", "view show films by-year");
  add_index_name(parser, args);
  add_optional(parser, "--tenant", args.asked.tenant, "Only this shard key's groups")
      ->type_name("KEY");
  parser.add_flag("--eventual", args.asked.eventual, "Do not wait for the view to catch up");
  add_format(parser, args.format);

  add_upkeep_commands(group, chosen, true);
}

inline void add_feed_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "feed", "Enable and disable a table's change feed");

  const auto enable = add_command<feed_enable_args>(
      group, chosen, "enable", "Keep the changes from now on", "feed enable films --retention 7d");
  add_required(enable.parser, "TABLE", enable.args.table, "The table");
  add_duration(enable.parser, "--retention", enable.args.retention, "How long; by default 24h");

  const auto disable = add_command<feed_disable_args>(
      group, chosen, "disable", "Stop keeping changes, and drop those kept", "feed disable films");
  add_required(disable.parser, "TABLE", disable.args.table, "The table");
}

inline void add_consumer_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "consumer", "Add, list and drop a change feed's consumers");

  const auto add = add_command<consumer_add_args>(group, chosen, "add",
                                                  "Have the store keep a position in the feed",
                                                  "consumer add films mailer --lag-max 3d");
  add_index_name(add.parser, add.args);
  add_duration(
      add.parser, "--lag-max", add.args.settings.lag_max,
      "How long to keep changes for it; by default " + format_duration(add.args.settings.lag_max));
  add.parser.add_flag("--from-now", add.args.settings.from_now, "Skip the changes so far");

  const auto list = add_command<consumer_list_args>(
      group, chosen, "list", "List a table's, with their lag", "consumer list films");
  add_required(list.parser, "TABLE", list.args.table, "The table");
  add_format(list.parser, list.args.format);

  const auto drop = add_command<consumer_drop_args>(
      group, chosen, "drop", "Delete one and its position", "consumer drop films mailer");
  add_index_name(drop.parser, drop.args);
}

inline void add_watch(CLI::App& app, invocation& chosen) {
  const auto [parser, args] =
      add_command<watch_args>(app, chosen, "watch", "Follow a table's change feed, as JSON Lines",
                              "watch films --token-file films.token");
  add_required(parser, "TABLE", args.table, "The table");
  CLI::Option* token =
      parser.add_option("--token", args.token, "Go on from where an earlier watch ended")
          ->type_name("TOKEN");
  CLI::Option* token_file = parser
                                .add_option("--token-file", args.token_file,
                                            "Go on from this file, and keep it up to date")
                                ->type_name("FILE")
                                ->excludes(token);
  CLI::Option* from_now =
      parser.add_flag("--from-now", args.from_now, "With no token, skip the changes so far");
  parser.add_option("--consumer", args.consumer, "Go on from this consumer, and advance it")
      ->type_name("NAME")
      ->check(refuse_blank)
      ->excludes(token, token_file, from_now);
  parser.add_flag("--no-follow", args.no_follow, "End after the changes so far");
}

inline void add_expiry_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "expiry", "Set and clear when a table's entities expire");

  const auto set = add_command<expiry_args>(group, chosen, "set", "Replace the table's rule",
                                            "expiry set carts --age 3d");
  add_required(set.parser, "TABLE", set.args.table, "The table");
  CLI::App& rule = *set.parser.add_option_group("Rule")->require_option(1, 2);
  rule.add_option("--property", set.args.rule.property, "At the DateTime that this holds")
      ->type_name("COL")
      ->check([](const std::string& given) { return given.empty() ? "it cannot be empty" : ""; });
  add_duration(rule, "--age", set.args.rule.age, "This long after an entity's last write");
  set.parser.add_flag("--yes", set.args.is_confirmed, "Set it even if entities expire at once");

  const auto clear = add_command<expiry_args>(group, chosen, "clear", "Let no more entities expire",
                                              "expiry clear carts");
  add_required(clear.parser, "TABLE", clear.args.table, "The table");
}

}  // namespace tablecast::cli
