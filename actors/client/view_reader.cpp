#include "client/continuation.hpp"
#include "client/queries.hpp"
#include "index/stored_rows.hpp"
#include "index_key.hpp"
#include "view_totals.hpp"

#include <fmt/format.h>

namespace tablecast {
namespace {

/// The partitions of the view's table that hold the groups asked for.
key_interval groups_asked(const index_record& view, const view_query& asked) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw exception(errc::invalid_argument, fmt::format("{} {}", view.name, problem));
  };
  const index_options& definition = view.definition;
  require(view.is_view, "is an index, not a view");
  require(asked.group.size() <= definition.on.size(), "is grouped by fewer properties than that");
  require(definition.per_tenant || !asked.tenant, "is not per tenant");
  require(!definition.per_tenant || asked.tenant || asked.group.empty(),
          "is per tenant, so a group needs its tenant");
  std::string parts = asked.tenant ? tenant_prefix(*asked.tenant) : "";
  for (const value& each : asked.group) append_key_part(parts, value_view::of(each));
  return keys_under(parts);
}

}  // namespace

page<view_row> read_view(const table_reader& table, std::string_view name,
                         const view_query& asked) {
  const auto live = table.record().index(name);
  const index_record& view = live->record();
  result<void>(check_page_size(asked.page_size)).value();
  key_interval rest = groups_asked(view, asked);
  query_position position =
      query_position::resume(asked.continuation, table.table(), false, view.name);
  rest.low = std::max(rest.low, position.boundary.partition_key);
  if (!asked.eventual) await_index(table, *live);
  live->note_use(table.store().context.clock.wall_time());

  // A group's totals are its first row, so each group costs one seek however many members it has.
  page<view_row> found;
  std::size_t bytes = 0;
  const auto take_totals = [&](std::string_view key, std::string_view stored) {
    decode_row_key(key, position.boundary);
    const std::string& group = position.boundary.partition_key;
    rest.low = successor(group);
    if (found.entities.size() == asked.page_size || bytes >= limits::page_bytes_max) {
      found.continuation = position.to_token();
      return false;
    }
    bytes += stored.size();
    view_row& row =
        found.entities.emplace_back(group_totals(std::string(stored)).to_row(view.definition));
    if (view.definition.per_tenant) row.tenant = group.substr(0, group.find(tenant_delimiter));
    return false;
  };
  for (bool is_done = false; !is_done && found.continuation.empty();) {
    table.check_may_go_on();
    const shard_ref shard{view.id, 0};
    is_done =
        walk_shard(table.store(),
                   {partition_start_key(shard, rest.low), partition_start_key(shard, rest.high)},
                   direction::ascending, take_totals);
  }
  live->check_sound();
  return found;
}

}  // namespace tablecast
