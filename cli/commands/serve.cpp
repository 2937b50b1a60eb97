#include "command_line.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "stop_signal.hpp"

#include <fstream>
#include <iterator>

namespace tablecast::cli {
namespace {

std::vector<std::string> read_keys(const std::string& path) {
  std::ifstream file(path);
  std::vector<std::string> keys{std::istream_iterator<std::string>(file), {}};
  // An empty list would mean the development key.
  if (keys.empty()) throw std::runtime_error("cannot read a key from " + path);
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

}  // namespace

void run(const context& shared, const serve_args& args) {
  if (!args.listen && !shared.tls().authority.empty()) {
    throw usage_error(
        "--tls-ca is for --listen; the gateway checks signatures, and not certificates");
  }
  stop_signal stop;
  node_options place = args.node;
  place.address = args.listen.value_or("");
  place.tls = shared.tls();
  std::optional<cluster_node> node;
  if (!place.etcd.empty()) node = shared.ensure_node(place);
  const store served = node ? *node : shared.ensure_store_to_serve();
  std::optional<gateway> for_azure;
  std::optional<listener> for_peers;
  if (args.http || !args.listen)
    for_azure = gateway::start(served, gateway_settings(shared, args)).value();
  if (args.listen && !node) for_peers = served.listen(listener_settings(shared, args)).value();
  if (for_azure) print(for_azure->connection_string() + '\n');
  if (for_peers) print(for_peers->address() + '\n');
  if (node) print(node->address() + '\n');
  flush_output();

  stop.wait();
  if (for_azure) for_azure->close();
  if (for_peers) for_peers->close();
  served.close();
}

}  // namespace tablecast::cli
