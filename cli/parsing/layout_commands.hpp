#pragma once

// The arguments for sharding, ranges, pools and maps. For command_line.cpp alone.

#include "formats/shard_key_text.hpp"
#include "parsing/arguments.hpp"

#include <filesystem>

namespace tablecast::cli {

inline void add_layout(CLI::App& parser, table_options& layout) {
  const auto set_strategy = [&layout](const std::string& given) {
    for (const sharding each : {sharding::range, sharding::hash, sharding::lookup}) {
      layout.sharding = each;
      if (to_string(each) == given) return;
    }
    throw CLI::ValidationError("--sharding", "'" + given + "' is not range, hash or lookup");
  };
  const auto set_rule = [&layout](const std::string& given) {
    const auto rule = parse_shard_key(given);
    if (!rule)
      throw CLI::ValidationError("--shard-key", "'" + given + "' is not " + shard_key_forms);
    layout.shard_key = *rule;
  };
  parser
      .add_option_function<std::string>("--sharding", set_strategy,
                                        "range (default), hash or lookup")
      ->type_name("KIND");
  parser
      .add_option_function<std::string>("--shard-key", set_rule,
                                        std::string("For hash and lookup: ") + shard_key_forms)
      ->type_name("RULE");
  // CLI11 runs these in the order in which they are declared, so the strategy is known by now.
  const auto set_shards = [&layout](const std::string& given) {
    if (layout.sharding != sharding::hash) throw CLI::RequiresError("--shards", "--sharding hash");
    layout.shards = to_count<std::uint32_t>("--shards", given);
  };
  parser.add_option_function<std::string>("--shards", set_shards, "For hash: how many shards")
      ->type_name("N");
  parser.add_option("--map", layout.lookup_map, "For lookup: the map; by default the table's name")
      ->type_name("MAP");
  add_list(parser, "--split-at", layout.split_points,
           "For range: PartitionKeys at which a range starts")
      ->type_name("PK,PK");
  parser.add_option("--pool", layout.pool, "The pool on which the ranges start")->type_name("POOL");
  parser.add_flag("--reference", layout.reference, "Keep a copy on every node of a cluster");
}

inline void add_range_key(CLI::App& parser, range_args& args, const std::string& name,
                          const std::string& help) {
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, name, args.key.partition_key, help)->type_name("PK");
  add_count<std::uint32_t>(parser, "--shard", args.key.shard, "The shard, if not the key's own");
}

inline void add_range_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "range", "List, split, merge and move a table's ranges");

  const auto list =
      add_command<range_list_args>(group, chosen, "list", "List the ranges", "range list films");
  add_required(list.parser, "TABLE", list.args.table, "The table");
  add_count<std::uint32_t>(list.parser, "--shard", list.args.shard, "Only this shard's");
  add_format(list.parser, list.args.format);

  const auto split = add_command<range_split_args>(group, chosen, "split", "Divide a range in two",
                                                   "range split films --at 2000");
  add_range_key(split.parser, split.args, "--at", "Where the second starts");

  const auto merge = add_command<range_merge_args>(group, chosen, "merge", "Join two ranges",
                                                   "range merge films --at 2000");
  add_range_key(merge.parser, merge.args, "--at", "Where the second starts");

  const auto move = add_command<range_move_args>(group, chosen, "move", "Move a range to a pool",
                                                 "range move films --key 1995 --to archive");
  add_range_key(move.parser, move.args, "--key", "Any PartitionKey in the range");
  add_required(move.parser, "--to", move.args.pool, "The pool")->type_name("POOL");
}

inline void add_pool_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "pool", "Add, list, drain, reserve and remove pools");

  const auto [parser, args] =
      add_command<pool_add_args>(group, chosen, "add", "Add a pool, creating a missing store",
                                 "pool add archive --directory /mnt/disk2/archive");
  add_required(parser, "NAME", args.settings.name, "Letters, digits, - and _");
  const auto set_directory = [&settings = args.settings](const std::string& given) {
    // The library would start a relative path at the store, but a shell's user means here.
    if (!given.empty()) settings.directory = std::filesystem::absolute(given);
  };
  parser
      .add_option_function<std::string>("--directory", set_directory,
                                        "By default, pools/NAME in the store")
      ->type_name("DIR");
  parser.add_option("--node", args.settings.node, "In a cluster, the node that hosts it")
      ->type_name("NODE");
  add_count(parser, "--capacity", args.settings.capacity, "The bytes at which it is full");
  parser.add_flag("--reserved", args.settings.reserved, "Hold only what a lookup map sends here");
  parser.add_flag("--no-rebalance", args.no_rebalance, "Leave hashed tables where they are");

  const auto list =
      add_command<pool_list_args>(group, chosen, "list", "List the pools", "pool list");
  add_format(list.parser, list.args.format);

  const auto drain = add_command<pool_drain_args>(
      group, chosen, "drain", "Empty a pool, and keep it empty", "pool drain archive");
  add_required(drain.parser, "NAME", drain.args.name, "The pool");
  drain.parser.add_flag("--undo", drain.args.undo, "Let it take ranges again");

  const auto reserve = add_command<pool_reserve_args>(group, chosen, "reserve",
                                                      "Keep a pool for what lookup maps send to it",
                                                      "pool reserve premium");
  add_required(reserve.parser, "NAME", reserve.args.name, "The pool");
  reserve.parser.add_flag("--undo", reserve.args.undo, "Let it take any range again");

  const auto remove = add_command<pool_remove_args>(group, chosen, "remove",
                                                    "Delete a drained pool", "pool remove archive");
  add_required(remove.parser, "NAME", remove.args.name, "The pool");

  const auto relocate = add_command<pool_relocate_args>(
      group, chosen, "relocate", "Tell a closed store where a pool's files are now",
      "pool relocate archive /mnt/disk3/archive");
  add_required(relocate.parser, "NAME", relocate.args.name, "The pool");
  add_required(relocate.parser, "DIR", relocate.args.directory, "Its directory");

  add_command<pool_rebalance_args>(group, chosen, "rebalance",
                                   "Give each pool its share of the hashed tables",
                                   "pool rebalance");
}

inline void add_node_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "node", "List, drain and remove a cluster's nodes");
  const auto list =
      add_command<node_list_args>(group, chosen, "list", "List the nodes", "node list");
  add_format(list.parser, list.args.format);

  const auto drain = add_command<node_drain_args>(
      group, chosen, "drain", "Move all ranges and copies off a node", "node drain node2");
  add_required(drain.parser, "NAME", drain.args.name, "The node");
  drain.parser.add_flag("--undo", drain.args.undo, "Let it take them again");

  const auto [parser, args] = add_command<node_remove_args>(
      group, chosen, "remove", "Forget a node that is gone for good", "node remove node2");
  add_required(parser, "NAME", args.name, "The node");
  CLI::Option* restore = add_file(parser, "--restore", args.settings.restore_from,
                                  "Take the ranges that no other node has from these backups")
                             ->type_name("DIR");
  parser.add_option("--backup", args.settings.backup, "By default, the latest")
      ->type_name("NAME")
      ->needs(restore);
  parser.add_flag("--accept-loss", args.settings.accept_loss, "Leave those ranges empty")
      ->excludes(restore);
  add_format(parser, args.format);
}

inline void add_cluster_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "cluster", "Set a cluster's copies, and refound it");
  const auto [parser, args] = add_command<cluster_copies_args>(
      group, chosen, "copies", "List the copies of each pool, or set how many", "cluster copies 2");
  add_count<std::uint32_t>(parser, "N", args.copies, "How many to keep")->type_name("");
  add_format(parser, args.format);

  add_command<cluster_refound_args>(group, chosen, "refound",
                                    "Give the cluster to an etcd that has lost its data",
                                    "cluster refound");
}

inline void add_map_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "map", "Show and edit lookup maps");
  const auto refuse_empty = [](const std::string& given) -> std::string {
    return given.empty() ? "a pool's name cannot be empty" : "";
  };

  const auto list = add_command<map_list_args>(group, chosen, "list", "List the maps", "map list");
  add_format(list.parser, list.args.format);

  const auto show =
      add_command<map_show_args>(group, chosen, "show", "List a map's entries", "map show tenants");
  add_required(show.parser, "MAP", show.args.map, "The map");
  add_format(show.parser, show.args.format);

  const auto set = add_command<map_edit_args>(group, chosen, "set",
                                              "Pin shard keys to a pool, and move their data",
                                              "map set tenants acme globex --to premium");
  add_required(set.parser, "MAP", set.args.map, "The map; created if it is missing");
  add_required(set.parser, "KEY", set.args.shard_keys, "The shard keys");
  add_required(set.parser, "--to", set.args.pool, "The pool")
      ->type_name("POOL")
      ->check(refuse_empty);

  const auto unset = add_command<map_edit_args>(
      group, chosen, "unset", "Remove the entries of shard keys", "map unset tenants globex");
  add_required(unset.parser, "MAP", unset.args.map, "The map");
  add_required(unset.parser, "KEY", unset.args.shard_keys, "The shard keys");

  const auto rest =
      add_command<map_default_args>(group, chosen, "default", "Pin all keys that have no entry",
                                    "map default tenants --to shared");
  add_required(rest.parser, "MAP", rest.args.map, "The map");
  CLI::App& choice = *rest.parser.add_option_group("Choice")->require_option(1);
  choice.add_option("--to", rest.args.pool, "The pool")->type_name("POOL")->check(refuse_empty);
  choice.add_flag("--none")->description("Leave them to the supervisor");
}

inline void add_status(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<status_args>(
      app, chosen, "status", "Show tables, indexes, pools, advice and the latest events", "status");
  parser.add_flag("--count", args.counts,
                  "Count the entities of large tables too, instead of estimating");
  add_count(parser, "--events", args.events, "How many events to show; by default 10");
  add_format(parser, args.format);
}

}  // namespace tablecast::cli
