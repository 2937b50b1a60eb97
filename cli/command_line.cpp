// The only source file that includes CLI11, which is slow to compile.

#include "command_line.hpp"

#include "console.hpp"
#include "parsing/arguments.hpp"
#include "parsing/index_commands.hpp"
#include "parsing/layout_commands.hpp"
#include "parsing/transfer_commands.hpp"
#include "parsing/update_commands.hpp"

#include <span>
#include <string_view>

namespace tablecast::cli {
namespace {

void add_table_commands(CLI::App& app, invocation& chosen) {
  CLI::App& group = add_group(app, "table", "Create, list and drop tables");

  const auto create = add_command<table_create_args>(
      group, chosen, "create", "Create a table, and the store if it is missing",
      "table create films --split-at 2000,2010");
  add_required(create.parser, "NAME", create.args.name, "3 to 63 letters and digits");
  add_layout(create.parser, create.args.layout);

  const auto list =
      add_command<table_list_args>(group, chosen, "list", "List the tables", "table list");
  add_format(list.parser, list.args.format);

  const auto drop = add_command<table_drop_args>(
      group, chosen, "drop", "Delete a table and all its entities", "table drop films");
  add_required(drop.parser, "NAME", drop.args.name, "The table");
}

void add_get(CLI::App& app, invocation& chosen) {
  const auto [parser, args] =
      add_command<get_args>(app, chosen, "get", "Print one entity", "get films 1995 Heat");
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "PK", args.partition_key, "The PartitionKey");
  add_required(parser, "RK", args.row_key, "The RowKey");
  add_format(parser, args.format);
}

void add_put(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<put_args>(
      app, chosen, "put", "Insert or replace one entity",
      R"(put films '{"PartitionKey": "1995", "RowKey": "Heat", "minutes": 170}')");
  add_required(parser, "TABLE", args.table, "The table");
  add_required(parser, "JSON", args.json, "The entity, or - to read it from standard input");
  add_condition(parser, args.condition);
}

void add_delete(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<delete_args>(
      app, chosen, "delete", "Delete one entity, a whole partition, or all that match a filter",
      R"(delete films --filter "year lt 1950")");
  add_required(parser, "TABLE", args.table, "The table");
  add_optional(parser, "PK", args.partition_key, "The PartitionKey")->type_name("");
  CLI::Option* row_key =
      add_optional(parser, "RK", args.row_key, "The RowKey; without it, the whole partition")
          ->type_name("");
  add_narrowing_filter(parser, args.filter, "All that match, in PK if that is given")
      ->excludes(row_key);
  add_condition(parser, args.condition)->needs(row_key);
  parser.add_flag("--yes", args.is_confirmed, "Even if the filter has a value of the wrong type");
}

void add_query(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<query_args>(
      app, chosen, "query", "List the entities that match a filter",
      R"-(query films --filter "year ge 2015 and startswith(title,'Star')" --select title,year)-");
  add_required(parser, "TABLE", args.table, "The table");
  parser.add_option("--filter", args.filter, "An OData filter")->type_name("EXPR");
  add_list(parser, "--select", args.select, "The columns to show")->type_name("A,B");
  add_count(parser, "--top", args.top, "Stop after this many entities");
  add_list(parser, "--order-by", args.order_by, "Sort by these; 'COL desc' sorts from the highest")
      ->type_name("COL,COL");
  parser.add_flag("--descending", args.descending, "In the reverse order");
  parser.add_option("--index", args.index, "Read this index, in its order")->type_name("NAME");
  parser.add_flag("--eventual", args.eventual, "Do not wait for an index to catch up");
  parser.add_flag("--count", args.count, "Print only how many entities there are");
  parser.add_flag("--explain", args.explain, "Print how the table would be read, and read nothing");
  add_format(parser, args.format);
}

/// Returns --etcd.
CLI::Option* add_node_options(CLI::App& parser, node_options& place) {
  CLI::Option* etcd = add_list(parser, "--etcd", place.etcd, "Serve as a node of this cluster")
                          ->type_name("URL,URL");
  CLI::Option* name =
      parser.add_option("--node", place.name, "Its name, and its first pool's")->type_name("NAME");
  for (CLI::Option* each :
       {name,
        parser
            .add_option("--advertise", place.advertised_host, "Its host, if not that of --listen")
            ->type_name("HOST"),
        parser.add_option("--etcd-prefix", place.etcd_prefix, "By default " + place.etcd_prefix)
            ->type_name("TEXT"),
        add_count<std::uint32_t>(parser, "--copies", place.copies,
                                 "Of each pool; a new cluster keeps 2"),
        add_list(parser, "--log-etcd", place.log_etcd, "Another etcd for the logs of its pools")
            ->type_name("URL,URL"),
        add_file(parser, "--etcd-credentials-file", place.etcd_credentials_file,
                 "Holds USER:PASSWORD for etcd"),
        add_file(parser, "--etcd-cert", place.etcd_tls.certificate, "The certificate to show etcd"),
        add_file(parser, "--etcd-key", place.etcd_tls.key, "Its private key"),
        add_file(parser, "--etcd-ca", place.etcd_tls.authority,
                 "The authority that signs etcd's")}) {
    each->needs(etcd);
  }
  return etcd->needs(name);
}

/// An unset shell variable must not mean the development key, every table or every certificate.
std::string refuse_empty(const std::string& given) {
  return given.empty() ? "a name is empty" : "";
}

void add_admission_options(CLI::App& parser, serve_args& args, CLI::Option* listen) {
  add_list(parser, "--allow-user", args.allowed_users,
           "Local users to admit with no key or certificate, besides this one and root")
      ->type_name("USER,USER")
      ->check(refuse_empty);
  parser
      .add_option("--allow-dir", args.allowed_directories,
                  "Let peers put backups and pools under this; repeat it for more")
      ->allow_extra_args(false)
      ->type_name("DIR")
      ->check(refuse_empty)
      ->needs(listen);
  add_list(parser, "--allow-host", args.allowed_hosts,
           "Names, besides localhost, by which HTTP clients reach loopback")
      ->type_name("HOST,HOST");
  add_file(parser, "--access-file", args.access_file,
           "Each certificate's rights, and those that are denied, in TOML")
      ->check(refuse_empty);
}

void add_serve(CLI::App& app, invocation& chosen) {
  const auto [parser, args] = add_command<serve_args>(
      app, chosen, "serve",
      "Serve Azure's SDKs or other processes, until SIGINT or SIGTERM; SIGHUP reloads",
      "serve --http 127.0.0.1:10002 --listen 127.0.0.1:4242");
  CLI::Option* http = add_optional(parser, "--http", args.http,
                                   "For Azure's SDKs; by default " + args.azure.address +
                                       " unless --listen is given")
                          ->type_name("HOST:PORT");
  parser.add_option("--account", args.azure.account, "By default " + args.azure.account)
      ->type_name("NAME");
  add_file(parser, "--key-file", args.azure.key_file,
           "One or two account keys in base64, a line each")
      ->check(refuse_empty);
  parser.add_flag("--behind-tls-proxy", args.azure.behind_tls_proxy,
                  "Allow plain HTTP beyond loopback, since a proxy provides HTTPS");
  add_count<unsigned>(parser, "--idle-timeout", args.idle_seconds,
                      "For each HTTP request; by default 60")
      ->type_name("SECONDS");
  add_count(parser, "--max-connections", args.azure.connections_max, "Over HTTP; by default 4096");

  CLI::Option* listen = add_optional(parser, "--listen", args.listen,
                                     "For --store tcp:// and CAF actors; port 0 takes any")
                            ->type_name("HOST:PORT");
  add_list(parser, "--app-identifiers", args.app_identifiers,
           "For CAF clients that set middleman.app-identifiers")
      ->type_name("ID,ID")
      ->check(refuse_empty)
      ->needs(listen);
  CLI::Option* status =
      add_optional(parser, "--status", args.status,
                   "For the status page, /metrics and /health; by default any port of 127.0.0.1")
          ->type_name("HOST:PORT");
  CLI::Option* token = add_file(parser, "--status-token-file", args.status_token_file,
                                "The token that the status routes ask for")
                           ->check(refuse_empty);
  CLI::Option* status_tls = parser.add_flag(
      "--status-tls", args.status_tls, "Serve them over HTTPS; with --tls-ca, to certificates");
  parser.add_flag("--no-status", args.no_status, "Do not serve those")
      ->excludes(status, token, status_tls);
  add_choice<log_level>(
      parser, "--log-level", args.least_logged,
      {{"info", log_level::info}, {"warning", log_level::warning}, {"error", log_level::error}},
      "The least that is logged");
  CLI::Option* etcd = add_node_options(parser, args.node)->needs(listen);
  add_admission_options(parser, args, listen);
  // They do not bind the gateway or other nodes, which would be a way around them.
  for (CLI::Option* limit :
       {parser.add_flag("--read-only", args.read_only, "Let peers only read"),
        parser.add_flag("--no-admin", args.no_admin, "Let peers only read and write entities"),
        add_list(parser, "--tables", args.tables, "Let peers see only these")
            ->type_name("A,B")
            ->check(refuse_empty)}) {
    limit->needs(listen)->excludes(http)->excludes(etcd);
  }
}

void add_tls(CLI::App& app, tls_options& tls) {
  add_file(app, "--tls-cert", tls.certificate,
           "For HTTPS or mutual TLS: this side's certificate, in PEM");
  add_file(app, "--tls-key", tls.key, "Its private key");
  add_file(app, "--tls-ca", tls.authority, "The authority that signs both sides' certificates");
}

/// CLI11 swallows "++", so `delete TABLE PK ++` would delete the whole partition.
void refuse_swallowed_argument(std::span<const char* const> arguments) {
  for (const std::string_view argument : arguments) {
    if (argument == "--") return;
    if (argument == "++") throw usage_error("write -- before the argument ++, or --OPTION=++");
  }
}

/// The command as far as it was understood, such as "tablecast table create".
std::string command_path(const CLI::App& app) {
  std::string path = app.get_name();
  for (auto inner = app.get_subcommands(); !inner.empty(); inner = inner[0]->get_subcommands()) {
    path += ' ' + inner[0]->get_name();
  }
  return path;
}

invocation printing(std::string text) {
  return {{}, [text = std::move(text)](const context& /*unused*/) { print(text); }};
}

}  // namespace

invocation parse_command_line(int argc, const char* const* argv) {
  invocation chosen;
  CLI::App app("Reads and writes the tables of a tablecast store.", "tablecast");
  // CLI11 would report a missing command before the misspelt one that is its cause.
  app.require_subcommand(0, 1);
  app.fallthrough();
  app.set_version_flag("--version", "tablecast " TABLECAST_VERSION "\n", "Print the version");
  app.add_option("--store", chosen.globals.store, "A directory, or tcp://HOST:PORT (required)")
      ->type_name("DIR");
  add_optional(app, "--config", chosen.globals.config, "The store's options, in TOML")
      ->type_name("FILE");
  app.add_flag("--read-only", chosen.globals.read_only, "Open the directory without changing it");
  add_tls(app, chosen.globals.tls);

  add_table_commands(app, chosen);
  add_get(app, chosen);
  add_put(app, chosen);
  add_increment(app, chosen);
  add_update(app, chosen);
  add_rewrite(app, chosen);
  add_commit(app, chosen);
  add_delete(app, chosen);
  add_query(app, chosen);
  add_import(app, chosen);
  add_export(app, chosen);
  add_maintenance_commands(app, chosen);
  add_index_commands(app, chosen);
  add_view_commands(app, chosen);
  add_feed_commands(app, chosen);
  add_consumer_commands(app, chosen);
  add_watch(app, chosen);
  add_expiry_commands(app, chosen);
  add_range_commands(app, chosen);
  add_pool_commands(app, chosen);
  add_node_commands(app, chosen);
  add_cluster_commands(app, chosen);
  add_map_commands(app, chosen);
  add_status(app, chosen);
  add_serve(app, chosen);

  refuse_swallowed_argument({argv, static_cast<std::size_t>(argc)});
  try {
    app.parse(argc, argv);
    if (!chosen.command) throw CLI::RequiredError("a command");
    if (chosen.globals.store.empty()) throw CLI::RequiredError("--store DIR");
  } catch (const CLI::CallForHelp&) {
    return printing(app.help());
  } catch (const CLI::CallForVersion& version) {
    return printing(version.what());
  } catch (const CLI::ParseError& mistake) {
    throw usage_error(std::string(mistake.what()) + "; see '" + command_path(app) + " --help'");
  }
  return chosen;
}

}  // namespace tablecast::cli
