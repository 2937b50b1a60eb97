#include "reads/replica_reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast {
namespace {

copy_state state_of(const replica_set& set, const std::string& node,
                    const std::optional<replica_report>& report) {
  if (!report) return copy_state::down;
  if (report->is_leading) return copy_state::leader;
  const bool is_whole = report->is_complete && (report->log == set.log.id || set.is_led_by(node));
  return is_whole ? copy_state::standby : copy_state::building;
}

void add_copies(const pool_record& pool, const replica_set& set,
                const std::map<std::string, describe_replicas::reply>& answers,
                std::vector<copy_info>& copies) {
  std::vector<std::optional<replica_report>> reports;
  std::uint64_t end = 0;
  for (const std::string& node : set.nodes) {
    std::optional<replica_report>& report = reports.emplace_back();
    const auto told = answers.find(node);
    if (told == answers.end()) continue;
    const auto found = told->second.replicas.find(pool.id);
    report = found == told->second.replicas.end() ? replica_report() : found->second;
    if (report->log == set.log.id) end = std::max(end, report->applied.bytes);
  }

  for (std::size_t i = 0; i < reports.size(); ++i) {
    const std::optional<replica_report>& report = reports[i];
    copy_info& shown = copies.emplace_back(
        copy_info{pool.settings.name, set.nodes[i], state_of(set, set.nodes[i], report)});
    if (!report) continue;
    shown.problem = report->problem;
    if (report->log == set.log.id) shown.lag_bytes = end - report->applied.bytes;
  }
}

std::optional<problem> shortage_of(const messenger& nodes, const pool_record& pool,
                                   const replica_set& set, std::size_t wanted) {
  const std::string subject = "copies of pool " + pool.settings.name;
  if (set.is_beyond_repair()) return problem{subject, "no whole one is left; repeat 'node remove'"};

  std::vector<std::string> causes;
  for (const std::string& node : set.nodes) {
    if (!nodes.is_up(node)) {
      causes.push_back("node " + node + " is down");
    } else if (set.rebuilding.contains(node)) {
      causes.push_back("node " + node + " is building one");
    }
  }
  const std::size_t sound = set.nodes.size() - causes.size();
  if (wanted == 1 || sound >= wanted) return std::nullopt;
  if (causes.empty()) causes.emplace_back("no other node has taken one yet");
  return problem{subject,
                 fmt::format("it has {} of {}: {}", sound, wanted, fmt::join(causes, ", "))};
}

}  // namespace

std::vector<copy_info> report_copies(const node_context& context) {
  if (!context.nodes.is_in_cluster()) return {};
  const catalog_ptr catalog = context.map.catalog();
  std::map<std::string, describe_replicas::reply> answers;
  for (const auto& [node, reply] : context.nodes.ask_all<describe_replicas>()) {
    // The copies of a node that does not answer are shown as down.
    if (result<describe_replicas::reply> told = reply.wait()) answers[node] = std::move(*told);
  }

  std::vector<copy_info> copies;
  for (const pool_record& each : catalog->pools())
    add_copies(each, catalog->replicas(each), answers, copies);
  return copies;
}

std::vector<problem> find_replica_problems(const node_context& context) {
  if (!context.nodes.is_in_cluster()) return {};
  const auto routes = context.map.current();
  const catalog_snapshot& catalog = *routes->catalog;
  std::vector<problem> found = routes->log_problems;
  if (!catalog.copies() && catalog.open_nodes().size() > 1) {
    found.push_back({"copies",
                     "the cluster is unreplicated, so the loss of a node loses its data; run "
                     "'tablecast cluster copies 2', or 'cluster copies 1' to keep it so"});
  }
  const std::size_t wanted = catalog.copies_wanted();
  for (const pool_record& each : catalog.pools()) {
    if (auto shortage = shortage_of(context.nodes, each, catalog.replicas(each), wanted))
      found.push_back(std::move(*shortage));
  }
  return found;
}

}  // namespace tablecast
