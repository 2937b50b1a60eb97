// The commands that show indexes, views and consumers.

#include "commands/index_reports.hpp"

#include "commands/index_commands.hpp"
#include "console.hpp"
#include "context.hpp"

#include <tablecast/units.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/predicate.hpp>

#include <stdexcept>

namespace tablecast::cli {
namespace {

value joined(const std::vector<std::string>& names) {
  return unless_empty(fmt::to_string(fmt::join(names, ",")));
}

value copies_of(const index_options& index) {
  return index.include_all ? "*" : joined(index.include);
}

std::string scope_of(const index_options& index) {
  const std::string scope = index.local ? "local" : index.per_tenant ? "per tenant" : "global";
  return index.unique ? scope + " unique" : scope;
}

value filter_of(const index_options& index) {
  const std::string text = to_string(index.where);
  return text == to_string(filter()) ? value() : text;
}

value lag_ms_of(const index_info& index) {
  return std::chrono::ceil<std::chrono::milliseconds>(index.lag).count();
}

// No property's name has brackets, so these cannot clash with a group's.
constexpr const char* tenant_column = "(tenant)";
constexpr const char* count_column = "count(*)";

/// A view's definition, from the form in which it is listed.
view_options as_view(const index_options& listed) {
  view_options view{.group_by = listed.on, .per_tenant = listed.per_tenant};
  constexpr std::size_t name_start = std::string_view("min(").size();
  for (const std::string& each : listed.include) {
    if (each.ends_with(')')) {
      (each.starts_with("min(") ? view.min : view.max)
          .push_back(each.substr(name_start, each.size() - name_start - 1));
    } else {
      view.sum.push_back(each);
    }
  }
  return view;
}

std::vector<column> columns_of(const view_options& view) {
  std::vector<column> columns;
  if (view.per_tenant) columns.push_back({tenant_column});
  for (const std::string& name : view.group_by) columns.push_back({name});
  columns.push_back({count_column});
  for (const std::string& name : view.sum) {
    columns.push_back({"sum(" + name + ")"});
    columns.push_back({"avg(" + name + ")"});
  }
  for (const std::string& name : view.min) columns.push_back({"min(" + name + ")"});
  for (const std::string& name : view.max) columns.push_back({"max(" + name + ")"});
  return columns;
}

std::vector<value> cells_of(view_row group, const view_options& view) {
  std::vector<value> cells;
  if (view.per_tenant) cells.emplace_back(group.tenant);
  cells.insert(cells.end(), group.group.begin(), group.group.end());
  cells.emplace_back(static_cast<std::int64_t>(group.count));
  for (const std::string& name : view.sum) {
    const total& numbers = group.totals.at(name);
    numbers.whole_sum ? cells.emplace_back(*numbers.whole_sum) : cells.emplace_back(numbers.sum);
    numbers.count > 0 ? cells.emplace_back(numbers.average()) : cells.emplace_back();
  }
  for (const std::string& name : view.min) cells.push_back(group.min[name]);
  for (const std::string& name : view.max) cells.push_back(group.max[name]);
  return cells;
}

std::vector<value> shape_of(const index_info& index) {
  if (!index.is_view) return {joined(index.definition.on), copies_of(index.definition)};
  const view_options view = as_view(index.definition);
  return {joined(view.group_by), joined(view.sum), joined(view.min), joined(view.max)};
}

}  // namespace

section health_of(const std::vector<index_info>& indexes) {
  section health{"indexes",
                 {{"table"},
                  {"name"},
                  {"kind"},
                  {"state"},
                  {"lag_ms"},
                  {"backlog_bytes"},
                  {"stored_bytes"},
                  {"problem"}}};
  for (const index_info& each : indexes) {
    health.lines.push_back({each.table, each.name, each.is_view ? "view" : "index",
                            to_string(each.state), lag_ms_of(each), figure(each.backlog_bytes),
                            figure(each.stored_bytes), unless_empty(each.problem)});
  }
  return health;
}

index_info find_index(const std::vector<index_info>& indexes, std::string_view name, bool is_view) {
  for (const index_info& each : indexes) {
    if (!boost::iequals(each.name, name)) continue;
    if (each.is_view == is_view) return each;
    throw std::runtime_error(each.name +
                             (is_view ? " is an index, not a view" : " is a view, not an index"));
  }
  throw std::runtime_error(fmt::format("there is no {} '{}'", is_view ? "view" : "index", name));
}

void run(const context& shared, const index_list_args& args) {
  section listed{"indexes", {{"name"}, {"on"}, {"include"}}};
  if (args.of_views) listed.columns = {{"name"}, {"group_by"}, {"sum"}, {"min"}, {"max"}};
  for (const char* name : {"scope", "filter", "state", "lag_ms", "stored_bytes", "problem"})
    listed.columns.push_back({name});
  for (const index_info& each : shared.open_table(args.table).list_indexes().value()) {
    if (each.is_view != args.of_views) continue;
    std::vector<value>& line = listed.lines.emplace_back(shape_of(each));
    line.emplace(line.begin(), each.name);
    line.insert(line.end(),
                {scope_of(each.definition), filter_of(each.definition), to_string(each.state),
                 lag_ms_of(each), figure(each.stored_bytes), unless_empty(each.problem)});
  }
  print_section(listed, args.format);
}

void run(const context& shared, const view_show_args& args) {
  const table source = shared.open_table(args.table);
  const view_options view =
      as_view(find_index(source.list_indexes().value(), args.name, true).definition);
  const std::vector<column> columns = columns_of(view);
  listing groups(args.format, columns);
  bool has_groups = false;
  for (const view_row& each : source.view(args.name, args.asked)) {
    has_groups = true;
    row fields;
    for (value& cell : cells_of(each, view)) {
      fields.push_back({columns.at(fields.size()).name, std::move(cell), false});
    }
    groups.add(fields);
  }
  groups.finish();
  flush_output();
  if (args.asked.tenant && !has_groups)
    report(fmt::format("note: the view has no group of the tenant '{}'", *args.asked.tenant));
}

void run(const context& shared, const consumer_list_args& args) {
  section listed{"consumers", {{"name"}, {"state"}, {"lag_ms"}, {"lag_max"}}};
  for (const consumer_info& each : shared.open_table(args.table).list_consumers().value()) {
    listed.lines.push_back({each.name, each.has_expired ? "expired" : "ready", each.lag.count(),
                            format_duration(each.lag_max)});
  }
  print_section(listed, args.format);
}

}  // namespace tablecast::cli
