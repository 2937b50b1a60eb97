// The commands that back a store up, restore it and check it.

#include "commands/transfer_commands.hpp"
#include "console.hpp"
#include "context.hpp"
#include "formats/section.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tablecast::cli {
namespace {

void print_backups(const std::vector<backup_info>& backups, listing_format format) {
  section listed{"backups", {{"name"}, {"bytes"}, {"copied_bytes"}, {"pools"}, {"nodes"}}};
  for (const backup_info& each : backups) {
    listed.lines.push_back({each.name, figure(each.bytes), figure(each.copied_bytes),
                            fmt::to_string(fmt::join(each.pools, ",")),
                            unless_empty(fmt::to_string(fmt::join(each.nodes, ",")))});
  }
  print_section(listed, format);
}

}  // namespace

void run(const context& shared, const backup_args& args) {
  if (args.lists) return print_backups(store::list_backups(args.directory).value(), args.format);
  if (args.verifies) {
    const std::vector<backup_info> whole = store::verify_backups(args.directory).value();
    // A script that asks whether its backups are good must not hear yes when there are none.
    if (whole.empty()) throw std::runtime_error("there are no backups in " + args.directory);
    print_backups(whole, args.format);
    flush_output();
    return report("verified " + counted(whole.size(), "backup"));
  }
  const admin source = shared.open_store().admin();
  print_backups({source.backup(std::filesystem::absolute(args.directory), args.settings).value()},
                args.format);
}

void run(const context& shared, const restore_args& args) {
  const backup_info restored =
      store::restore(args.directory, shared.directory(), args.settings).value();
  report(fmt::format("restored backup {} into {}", restored.name, shared.directory()));
  if (!args.settings.node.empty())
    report(
        "note: serve it with an --etcd-prefix that no other cluster has, as the other restored "
        "nodes");
}

void run(const context& shared, const check_args& /*unused*/) {
  const check_report found = shared.open_store().admin().check().value();
  print(fmt::format("tables:   {}\nranges:   {}\nentities: {}\nindexes:  {}\nfaults:   {}\n",
                    found.tables, found.ranges, found.entities, found.indexes,
                    found.faults.size()));
  flush_output();
  for (const std::string& each : found.faults) report(each);
  if (!found.faults.empty())
    throw std::runtime_error(
        "the store is damaged; rebuild an index or a view that differs, and for all else restore a "
        "backup");
}

}  // namespace tablecast::cli
