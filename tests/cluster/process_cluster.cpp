#include "cluster/process_cluster.hpp"

#include "pool/key_layout.hpp"
#include "rocks/database.hpp"

#include <algorithm>
#include <fstream>

namespace tablecast::testing {

using namespace std::chrono_literals;

process_cluster::process_cluster(std::string_view settings, std::vector<std::string> etcd_flags,
                                 std::vector<std::string> flags)
    : etcd(std::move(etcd_flags)), serve_flags(std::move(flags)), db(start_all(settings)) {}

store process_cluster::start_all(std::string_view settings) {
  std::ofstream(directory_.path() / "settings.toml") << settings;
  for (const char* each : {"a", "b", "c"}) start(each);
  return connect("c");
}

void process_cluster::start(const std::string& node, bool moves) {
  running_node& started = nodes_[node];
  if (moves) started.port = examples::unused_port();
  const std::string address = "127.0.0.1:" + std::to_string(started.port);
  std::vector<std::string> command{TABLECAST_PROGRAM,
                                   "--store",
                                   directory_of(node),
                                   "--config",
                                   directory_.path() / "settings.toml",
                                   "serve",
                                   "--listen",
                                   address,
                                   "--etcd",
                                   etcd_url,
                                   "--node",
                                   node,
                                   "--log-level",
                                   "error",
                                   "--allow-dir",
                                   std::filesystem::temp_directory_path()};
  command.insert(command.end(), serve_flags.begin(), serve_flags.end());
  started.process.emplace(std::move(command));
  BOOST_REQUIRE(started.process->read_line() == "tcp://" + address);
}

void process_cluster::stop(const std::string& node) {
  BOOST_REQUIRE(nodes_.at(node).process.value().terminate() == 0);
}

const examples::child_process& process_cluster::process(const std::string& node) const {
  return nodes_.at(node).process.value();
}

std::filesystem::path process_cluster::directory_of(const std::string& node) const {
  return directory_.path() / node;
}

std::string process_cluster::address_of(const std::string& node) const {
  return "tcp://127.0.0.1:" + std::to_string(nodes_.at(node).port);
}

store process_cluster::connect(const std::string& node) const {
  return store::connect(address_of(node), {.patience = 2s}).value();
}

std::string process_cluster::supervisor() const {
  const auto status = db.admin().status();
  if (!status) return "";
  const auto found = std::ranges::find_if(status->nodes, &node_info::is_supervisor);
  return found == status->nodes.end() ? "" : found->name;
}

bool process_cluster::has_problem(const std::string& node, std::string_view subject) const {
  return std::ranges::count(connect(node).admin().metrics()->problems, subject, &problem::subject) >
         0;
}

table process_cluster::spread_table() const {
  const table rows = db.create_table("rows", {.split_points = {"b", "c"}}).value();
  for (const char* each : {"a", "b", "c"}) db.admin().move("rows", each, each).value();
  return rows;
}

std::string process_cluster::pool_of(std::string_view partition) const {
  for (const range_info& each : db.admin().ranges("rows").value()) {
    if (each.start <= partition && (!each.end || partition < *each.end)) return each.pool;
  }
  return "";
}

std::optional<std::size_t> process_cluster::log_entries_of(const std::string& node) const try {
  const database_resources resources(16 << 20, {.is_read_only = true});
  const database pool(directory_of(node) / "pools" / node, resources, open_mode::existing);
  std::size_t entries = 0;
  pool.scan(column::log, {"", end_of_keys}, direction::ascending, {},
            [&](std::string_view /*key*/, std::string_view /*stored*/) {
              ++entries;
              return true;
            });
  return entries;
} catch (const std::exception& failure) {
  BOOST_TEST_MESSAGE(failure.what());
  return std::nullopt;
}

}  // namespace tablecast::testing
