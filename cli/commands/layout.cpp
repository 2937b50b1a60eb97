// The commands that change ranges, pools and lookup maps.

#include "commands/commands.hpp"
#include "console.hpp"
#include "context.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <functional>
#include <set>

namespace tablecast::cli {
namespace {

/// Reports each split, merge and move that the change made, even if it then failed.
void change_layout(const store& opened, const std::function<result<void>(const admin&)>& change) {
  const admin layout = opened.admin();
  const std::vector<event> earlier = layout.events().value();
  const result<void> outcome = change(layout);
  for (const event& each : layout.events(earlier.empty() ? 0 : earlier.back().number).value()) {
    report(to_string(each));
  }
  outcome.value();
}

/// An edit creates a missing map, so a misspelt name would otherwise pass unnoticed.
void edit_map(const context& shared, const std::string& map, const std::string& pool,
              const std::function<result<void>(const admin&)>& edit) {
  const store opened = shared.open_store();
  if (pool.empty()) opened.admin().get_map(map).value();
  change_layout(opened, edit);
  const auto uses_map = [&](const table_info& each) {
    return boost::iequals(each.layout.lookup_map, map);
  };
  const store_status status = opened.admin().status().value();
  if (std::ranges::none_of(status.tables, uses_map)) {
    report("note: no table uses lookup map " + map + " yet");
  }
}

void note_keys_without_entry(const lookup_map& map, const std::vector<std::string>& shard_keys) {
  std::set<std::string_view> known;
  for (const assignment& each : map.entries) known.insert(each.shard_key);
  for (const std::string& key : shard_keys) {
    if (!known.contains(key))
      report("note: lookup map " + map.name + " has no entry for '" + key + "'");
  }
}

}  // namespace

void run(const context& shared, const range_split_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.split(args.table, args.key); });
}

void run(const context& shared, const range_merge_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.merge(args.table, args.key); });
}

void run(const context& shared, const range_move_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.move(args.table, args.key, args.pool); });
}

void run(const context& shared, const pool_add_args& args) {
  change_layout(shared.ensure_store(), [&](const admin& layout) {
    layout.add_pool(args.settings).value();
    // No supervisor outlives this process to give the pool its share later.
    return args.no_rebalance || args.settings.reserved ? result<void>() : layout.rebalance();
  });
}

void run(const context& shared, const pool_relocate_args& args) {
  store::relocate_pool(shared.directory(), args.name, std::filesystem::absolute(args.directory))
      .value();
}

void run(const context& shared, const pool_drain_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.drain_pool(args.name, !args.undo); });
}

void run(const context& shared, const pool_reserve_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.reserve_pool(args.name, !args.undo); });
}

void run(const context& shared, const pool_remove_args& args) {
  shared.open_store().admin().remove_pool(args.name).value();
}

void run(const context& shared, const pool_rebalance_args& /*unused*/) {
  change_layout(shared.open_store(), [](const admin& layout) { return layout.rebalance(); });
}

void run(const context& shared, const node_drain_args& args) {
  change_layout(shared.open_store(),
                [&](const admin& layout) { return layout.drain_node(args.name, !args.undo); });
}

void run(const context& shared, const cluster_refound_args& /*unused*/) {
  shared.open_store().admin().refound().value();
  report("etcd has the cluster again; the nodes fill it once all are up, which 'status' shows");
}

void run(const context& shared, const map_edit_args& args) {
  std::vector<assignment> edits;
  for (const std::string& key : args.shard_keys) edits.push_back({key, args.pool});
  edit_map(shared, args.map, args.pool, [&](const admin& layout) {
    if (args.pool.empty())
      note_keys_without_entry(layout.get_map(args.map).value(), args.shard_keys);
    return layout.assign(args.map, edits);
  });
}

void run(const context& shared, const map_default_args& args) {
  edit_map(shared, args.map, args.pool,
           [&](const admin& layout) { return layout.assign_default(args.map, args.pool); });
}

}  // namespace tablecast::cli
