// The commands that show ranges, pools, lookup maps and events.

#include "commands/commands.hpp"
#include "commands/index_reports.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/section.hpp"
#include "formats/shard_key_text.hpp"

#include <tablecast/units.hpp>

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include <algorithm>
#include <stdexcept>

namespace tablecast::cli {
namespace {

value expiry_of(const expiry_rule& rule) {
  std::string text = rule.property.empty() ? "" : "at " + rule.property;
  if (rule.age) text += (text.empty() ? "after " : " or after ") + format_duration(*rule.age);
  return unless_empty(text);
}

section tables_of(const store_status& status) {
  section tables{"tables",
                 {{"name"},
                  {"sharding"},
                  {"shard_key"},
                  {"shards"},
                  {"map"},
                  {"ranges"},
                  {"entities"},
                  {"exact"},
                  {"stored_bytes"},
                  {"operations"},
                  {"ops_per_s"},
                  {"feed"},
                  {"expiry"}}};
  for (const auto& [name, layout, ranges, used, expiry, retention, entities, is_exact] :
       status.tables) {
    const bool has_shard_key = layout.sharding != sharding::range;
    tables.lines.push_back({name, to_string(layout.sharding),
                            has_shard_key ? shard_key_text(layout.shard_key) : value(),
                            figure(layout.shards), unless_empty(layout.lookup_map), figure(ranges),
                            figure(entities), is_exact, figure(used.stored_bytes),
                            figure(used.operations), std::llround(used.operations_per_second),
                            retention ? format_duration(*retention) : value(), expiry_of(expiry)});
  }
  return tables;
}

const char* state_of(const pool_info& pool) {
  if (pool.is_drained) return pool.ranges > 0 ? "draining" : "drained";
  return pool.is_reserved ? "reserved" : "open";
}

section pools_of(const store_status& status) {
  section pools{"pools",
                {{"name"}, {"state"}, {"ranges"}, {"stored_bytes"}, {"capacity"}, {"directory"}}};
  for (const pool_info& each : status.pools) {
    pools.lines.push_back({each.name, state_of(each), figure(each.ranges),
                           figure(each.usage.stored_bytes), figure(each.capacity),
                           each.directory.string()});
  }
  return pools;
}

section nodes_of(const store_status& status) {
  section nodes{"nodes", {{"name"}, {"state"}, {"address"}, {"pools"}, {"ranges"}}};
  for (const node_info& each : status.nodes) {
    std::string pools;
    std::uint64_t ranges = 0;
    for (const pool_info& pool : status.pools) {
      if (pool.node != each.name) continue;
      pools += (pools.empty() ? "" : ",") + pool.name;
      ranges += pool.ranges;
    }
    const char* state = each.is_up ? "up" : "down";
    nodes.lines.push_back({each.name, each.is_supervisor ? "supervisor" : state, each.address,
                           pools, figure(ranges)});
  }
  return nodes;
}

section copies_of(const store_status& status) {
  section copies{"copies", {{"pool"}, {"node"}, {"state"}, {"lag_bytes"}, {"problem"}}};
  for (const copy_info& each : status.copies) {
    copies.lines.push_back({each.pool, each.node, to_string(each.state), figure(each.lag_bytes),
                            unless_empty(each.problem)});
  }
  return copies;
}

store_status cluster_status(const context& shared) {
  store_status status = shared.open_store().admin().status().value();
  if (status.nodes.empty())
    throw std::runtime_error("the store is not a cluster; see serve --etcd");
  return status;
}

section advice_of(const store_status& status) {
  section advised{"advice", {{"kind"}, {"table"}, {"message"}}};
  for (const advice& each : status.advice) {
    advised.lines.push_back({to_string(each.kind), each.table, each.message});
  }
  return advised;
}

section latest_of(const std::vector<event>& events, std::uint64_t count) {
  section latest{"events", {{"number"}, {"time"}, {"kind"}, {"table"}, {"action"}, {"reason"}}};
  for (std::size_t i = events.size() - std::min(count, events.size()); i < events.size(); ++i) {
    const event& each = events[i];
    latest.lines.push_back({figure(each.number), each.time, to_string(each.kind), each.table,
                            each.action, each.reason});
  }
  return latest;
}

}  // namespace

void run(const context& shared, const range_list_args& args) {
  section ranges{"ranges", {{"shard"}, {"start"}, {"end"}, {"pool"}, {"pinned"}, {"stored_bytes"}}};
  for (const range_info& each : shared.open_store().admin().ranges(args.table).value()) {
    if (args.shard && each.shard != *args.shard) continue;
    ranges.lines.push_back({figure(each.shard), each.start, each.end ? *each.end : value(),
                            each.pool, each.is_pinned, figure(each.usage.stored_bytes)});
  }
  if (args.shard && ranges.lines.empty()) {
    throw std::runtime_error(fmt::format("table {} has no shard {}", args.table, *args.shard));
  }
  print_section(ranges, args.format);
}

void run(const context& shared, const pool_list_args& args) {
  print_section(pools_of(shared.open_store().admin().status().value()), args.format);
}

void run(const context& shared, const node_list_args& args) {
  print_section(nodes_of(cluster_status(shared)), args.format);
}

void run(const context& shared, const node_remove_args& args) {
  removal_options settings = args.settings;
  if (!settings.restore_from.empty()) settings.restore_from = absolute(settings.restore_from);
  const auto lost = shared.open_store().admin().remove_node(args.name, settings);
  if (lost.value().empty()) return;

  section ranges{"ranges", {{"table"}, {"shard"}, {"start"}, {"end"}, {"now"}}};
  for (const lost_range& each : *lost) {
    ranges.lines.push_back({each.table, figure(each.shard), each.start,
                            each.end ? *each.end : value(),
                            settings.restore_from.empty() ? "empty" : "restored"});
  }
  print_section(ranges, args.format);
}

void run(const context& shared, const cluster_copies_args& args) {
  if (args.copies) return shared.open_store().admin().set_copies(*args.copies).value();
  const store_status status = cluster_status(shared);
  print_section(copies_of(status), args.format);
  report(fmt::format("the cluster is set to keep {} of each pool", status.copies_wanted));
}

void run(const context& shared, const map_list_args& args) {
  const admin layout = shared.open_store().admin();
  section maps{"maps", {{"name"}, {"entries"}, {"default_pool"}}};
  for (const std::string& name : layout.list_maps().value()) {
    const lookup_map map = layout.get_map(name).value();
    maps.lines.push_back({name, figure(map.entries.size()), unless_empty(map.default_pool)});
  }
  print_section(maps, args.format);
}

void run(const context& shared, const map_show_args& args) {
  const lookup_map map = shared.open_store().admin().get_map(args.map).value();
  section entries{"entries", {{"shard_key"}, {"pool"}}};
  for (const auto& [shard_key, pool] : map.entries) entries.lines.push_back({shard_key, pool});
  print_section(entries, args.format);
}

void run(const context& shared, const status_args& args) {
  const store opened = shared.open_store();
  const admin layout = opened.admin();
  store_status status = layout.status().value();
  for (table_info& each : status.tables) {
    if (args.counts && !std::exchange(each.is_count_exact, true))
      each.entities = opened.open_table(each.name)->count().value();
  }
  std::vector sections = {tables_of(status), health_of(status.indexes), pools_of(status),
                          advice_of(status), latest_of(layout.events().value(), args.events)};
  if (!status.nodes.empty())
    sections.insert(sections.begin(), {nodes_of(status), copies_of(status)});
  print_sections(sections, args.format);
  const store_metrics metrics = layout.metrics().value();
  for (const problem& each : metrics.problems)
    report("warning: " + each.subject + ": " + each.message);
}

}  // namespace tablecast::cli
