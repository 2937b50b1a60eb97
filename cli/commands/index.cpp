// The commands that declare and maintain indexes, views and the change feed.

#include "commands/index_commands.hpp"
#include "commands/index_reports.hpp"
#include "commands/property_notes.hpp"
#include "console.hpp"
#include "context.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <functional>
#include <future>
#include <stdexcept>

namespace tablecast::cli {
namespace {

void show_progress(progress_line& line, const table& target, const std::string& name) {
  // A failure here will show in the build's own outcome.
  const auto indexes = target.list_indexes();
  if (!indexes) return;
  for (const index_info& each : *indexes) {
    if (!boost::iequals(each.name, name) || each.state != index_state::building) continue;
    line.show(fmt::format("building {}: {} entities, about {:.0f}%", each.name,
                          each.backfilled_entities, 100 * each.backfilled_share));
  }
}

void await_backfill(const table& target, const std::string& name,
                    const std::function<result<void>()>& build) {
  auto built = std::async(std::launch::async, build);
  progress_line line;
  while (progress_line::is_visible() &&
         built.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout) {
    show_progress(line, target, name);
  }
  built.get().value();
}

/// The library's calls take either kind, but `view drop` must not drop an index.
table table_that_has(const context& shared, const index_name_args& args, bool is_view) {
  table target = shared.open_table(args.table);
  find_index(target.list_indexes().value(), args.name, is_view);
  return target;
}

/// Likewise, `view create --replace` must not replace an index.
void check_kind_to_replace(const table& target, const std::string& name, bool is_view) {
  const std::vector<index_info> indexes = target.list_indexes().value();
  const auto has_name = [&](const index_info& each) { return boost::iequals(each.name, name); };
  if (std::ranges::any_of(indexes, has_name)) find_index(indexes, name, is_view);
}

}  // namespace

void run(const context& shared, const index_create_args& args) {
  index_options definition = args.definition;
  definition.where = filter::parse(args.filter).value();
  const table target = shared.open_table(args.table);
  if (args.may_replace) check_kind_to_replace(target, args.name, false);
  await_backfill(target, args.name, [&] {
    return args.may_replace ? target.replace_index(args.name, definition)
                            : target.create_index(args.name, definition);
  });
  note_unknown_properties(target, definition.on);
  note_unknown_properties(target, definition.include);
  note_futile_comparisons(target, definition.where);
}

void run(const context& shared, const view_create_args& args) {
  view_options definition = args.definition;
  definition.where = filter::parse(args.filter).value();
  const table target = shared.open_table(args.table);
  if (args.may_replace) check_kind_to_replace(target, args.name, true);
  await_backfill(target, args.name, [&] {
    return args.may_replace ? target.replace_view(args.name, definition)
                            : target.create_view(args.name, definition);
  });
  note_unknown_properties(target, definition.group_by);
  note_unsummable_properties(target, definition.sum);
  note_unknown_properties(target, definition.min);
  note_unknown_properties(target, definition.max);
  note_futile_comparisons(target, definition.where);
}

void run(const context& shared, const index_drop_args& args) {
  table_that_has(shared, args, args.is_view).drop_index(args.name).value();
}

void run(const context& shared, const index_rebuild_args& args) {
  const table target = table_that_has(shared, args, args.is_view);
  await_backfill(target, args.name, [&] { return target.rebuild_index(args.name); });
}

void run(const context& shared, const index_verify_args& args) {
  const index_check found =
      table_that_has(shared, args, args.is_view).verify_index(args.name).value();
  print(fmt::format("entities: {}\nrows:     {}\nfaults:   {}\n", found.entities, found.rows,
                    found.faults));
  for (const std::string& example : found.examples) report(example);
  if (found.faults > 0) {
    throw std::runtime_error(args.name + " differs from its table; rebuild it");
  }
}

void run(const context& shared, const feed_enable_args& args) {
  shared.open_table(args.table).enable_feed(args.retention).value();
}

void run(const context& shared, const feed_disable_args& args) {
  shared.open_table(args.table).disable_feed().value();
}

void run(const context& shared, const consumer_add_args& args) {
  shared.open_table(args.table).ensure_consumer(args.name, args.settings).value();
}

void run(const context& shared, const consumer_drop_args& args) {
  shared.open_table(args.table).drop_consumer(args.name).value();
}

}  // namespace tablecast::cli
