#include "command_line.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "stop_signal.hpp"

#include <tablecast/monitor.hpp>

#include <pwd.h>

#include <charconv>

namespace tablecast::cli {
namespace {

using user_ids = std::vector<std::uint32_t>;

/// Call before any thread has started.
user_ids ids_of_users(const std::vector<std::string>& names) {
  user_ids ids;
  for (const std::string& name : names) {
    const char* last = name.data() + name.size();
    const auto [end, failure] = std::from_chars(name.data(), last, ids.emplace_back());
    if (failure == std::errc() && end == last) continue;
    const passwd* entry = getpwnam(name.c_str());  // NOLINT(concurrency-mt-unsafe)
    if (entry == nullptr) throw usage_error("--allow-user: there is no user '" + name + "'");
    ids.back() = entry->pw_uid;
  }
  return ids;
}

gateway_options gateway_settings(const context& shared, const serve_args& args,
                                 const user_ids& users) {
  gateway_options settings = args.azure;
  settings.address = args.http.value_or(settings.address);
  if (args.idle_seconds) settings.idle_timeout = std::chrono::seconds(*args.idle_seconds);
  settings.certificate = shared.tls().certificate;
  settings.certificate_key = shared.tls().key;
  settings.allowed_users = users;
  settings.allowed_hosts = args.allowed_hosts;
  return settings;
}

/// Fills the members that `listen_options` and `node_options` share.
void set_listening(auto& settings, const context& shared, const serve_args& args,
                   const user_ids& users) {
  settings.address = args.listen.value_or("");
  settings.tls = shared.tls();
  settings.allowed_users = users;
  settings.allowed_directories.assign(args.allowed_directories.begin(),
                                      args.allowed_directories.end());
  settings.access_file = args.access_file;
  settings.app_identifiers = args.app_identifiers;
}

listen_options listener_settings(const context& shared, const serve_args& args,
                                 const user_ids& users) {
  listen_options settings{.access = {.tables = args.tables}};
  set_listening(settings, shared, args, users);
  if (args.no_admin) settings.access.allowed = privilege::write;
  if (args.read_only) settings.access.allowed = privilege::read;
  return settings;
}

/// Empty if the status routes are not wanted.
std::optional<monitor_options> monitor_settings(const context& shared, const serve_args& args,
                                                const user_ids& users) {
  // The page shows what such peers may not see.
  const bool limits_peers = args.read_only || args.no_admin || !args.tables.empty();
  const bool is_asked_for = args.status || args.status_tls || !args.status_token_file.empty();
  if (args.no_status || (limits_peers && !is_asked_for)) return std::nullopt;
  monitor_options settings{.token_file = args.status_token_file,
                           .allowed_users = users,
                           .allowed_hosts = args.allowed_hosts};
  settings.address = args.status.value_or(settings.address);
  if (args.status_tls) {
    settings.tls = shared.tls();
    settings.access_file = args.access_file;
  }
  return settings;
}

void check_usage(const context& shared, const serve_args& args) {
  const bool has_authority = !shared.tls().authority.empty();
  if (!args.listen && !args.status_tls && has_authority) {
    throw usage_error(
        "--tls-ca is for --listen and --status-tls; the gateway checks signatures, and not "
        "certificates");
  }
  if (!args.access_file.empty() && !has_authority)
    throw usage_error("--access-file is about certificates, so it needs --tls-ca");
  if (args.status_tls && !shared.tls().is_set())
    throw usage_error("--status-tls needs --tls-cert and --tls-key");
  const gateway_options plain;
  if (args.listen && !args.http &&
      (!args.azure.key_file.empty() || args.idle_seconds || args.azure.behind_tls_proxy ||
       args.azure.account != plain.account ||
       args.azure.connections_max != plain.connections_max)) {
    report(
        "note: the options for Azure's SDKs change nothing, since --listen is given without "
        "--http");
  }
}

void log_now(const log_sink& log, log_record record) {
  record.time = floor<ticks>(std::chrono::system_clock::now());
  log(record);
}

/// Each server reloads by itself, so that one bad file does not keep another's key in use.
void reload(const auto& server, const std::string& name, const log_sink& log) {
  if (!server) return;
  const error failure = server->reload().error();
  log_now(log, {failure ? log_level::error : log_level::info,
                "reload",
                failure ? "the " + name + " keeps its old settings: " + failure.message()
                        : "the " + name + " has read its files again",
                {{"server", name}}});
}

}  // namespace

void run(const context& shared, const serve_args& args) {
  check_usage(shared, args);
  const user_ids users = ids_of_users(args.allowed_users);
  stop_signal signals(stop_signal::on_hangup::reload);
  node_options place = args.node;
  set_listening(place, shared, args, users);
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
  std::optional<monitor> for_people;
  if (args.http || !args.listen)
    for_azure = gateway::start(served, gateway_settings(shared, args, users)).value();
  if (args.listen && !node)
    for_peers = served.listen(listener_settings(shared, args, users)).value();
  if (const auto settings = monitor_settings(shared, args, users)) {
    for_people = monitor::start(served, *settings).value();
    const std::string url = for_people->url();
    log_now(log, {log_level::info, "serving", "the status page is at " + url, {{"url", url}}});
  }
  if (for_azure) print(for_azure->connection_string() + '\n');
  if (for_peers) print(for_peers->address() + '\n');
  if (node) print(node->address() + '\n');
  flush_output();

  while (signals.wait() == stop_signal::request::reload) {
    reload(for_azure, "gateway", log);
    reload(for_peers, "listener", log);
    reload(node, "node", log);
    reload(for_people, "monitor", log);
  }
  if (for_people) for_people->close();
  if (for_azure) for_azure->close();
  if (for_peers) for_peers->close();
  served.close();
}

}  // namespace tablecast::cli
