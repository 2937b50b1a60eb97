#include "command_line.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "stop_signal.hpp"

#include <tablecast/monitor.hpp>

#include <fstream>
#include <iterator>

namespace tablecast::cli {
namespace {

std::vector<std::string> read_keys(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> keys{std::istream_iterator<std::string>(file), {}};
  // An empty list would mean the development key.
  if (keys.empty()) throw std::runtime_error("cannot read a key from '" + path + "'");
  return keys;
}

gateway_options gateway_settings(const context& shared, const serve_args& args) {
  gateway_options settings = args.azure;
  settings.address = args.http.value_or(settings.address);
  if (args.key_file) settings.keys = read_keys(*args.key_file);
  if (args.idle_seconds) settings.idle_timeout = std::chrono::seconds(*args.idle_seconds);
  settings.certificate = shared.tls().certificate;
  settings.certificate_key = shared.tls().key;
  return settings;
}

listen_options listener_settings(const context& shared, const serve_args& args) {
  listen_options settings{args.listen.value_or(""), shared.tls(), {.tables = args.tables}};
  if (args.no_admin) settings.access.allowed = privilege::write;
  if (args.read_only) settings.access.allowed = privilege::read;
  return settings;
}

std::optional<monitor> start_monitor(const store& served, const serve_args& args,
                                     const log_sink& log) {
  // The page shows what such peers may not see.
  const bool limits_peers = args.read_only || args.no_admin || !args.tables.empty();
  if (args.no_status || (limits_peers && !args.status)) return std::nullopt;
  monitor started =
      monitor::start(served, {args.status.value_or(monitor_options().address)}).value();
  log({log_level::info,
       "serving",
       "the status page is at " + started.url(),
       {{"url", started.url()}},
       floor<ticks>(std::chrono::system_clock::now())});
  return started;
}

}  // namespace

void run(const context& shared, const serve_args& args) {
  if (!args.listen && !shared.tls().authority.empty()) {
    throw usage_error(
        "--tls-ca is for --listen; the gateway checks signatures, and not certificates");
  }
  const gateway_options plain;
  if (args.listen && !args.http &&
      (args.key_file || args.idle_seconds || args.azure.account != plain.account ||
       args.azure.connections_max != plain.connections_max)) {
    report(
        "note: the options for Azure's SDKs change nothing, since --listen is given without "
        "--http");
  }
  stop_signal stop;
  node_options place = args.node;
  place.address = args.listen.value_or("");
  place.tls = shared.tls();
  const log_sink log = log_to_standard_error(args.least_logged);
  std::optional<cluster_node> node;
  if (!place.etcd.empty()) node = shared.ensure_node(place, log);
  const store served = node ? *node : shared.ensure_store_to_serve(log);
  for (const std::string& name : args.tables) {
    if (served.open_table(name).error() == errc::table_not_found)
      report("note: --tables names " + name + ", but there is no such table yet");
  }
  std::optional<gateway> for_azure;
  std::optional<listener> for_peers;
  if (args.http || !args.listen)
    for_azure = gateway::start(served, gateway_settings(shared, args)).value();
  if (args.listen && !node) for_peers = served.listen(listener_settings(shared, args)).value();
  const std::optional<monitor> for_people = start_monitor(served, args, log);
  if (for_azure) print(for_azure->connection_string() + '\n');
  if (for_peers) print(for_peers->address() + '\n');
  if (node) print(node->address() + '\n');
  flush_output();

  stop.wait();
  if (for_people) for_people->close();
  if (for_azure) for_azure->close();
  if (for_peers) for_peers->close();
  served.close();
}

}  // namespace tablecast::cli
